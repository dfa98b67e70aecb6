"""Claims, and the files and spellings in which people hold them."""
