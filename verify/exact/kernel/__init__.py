"""Everything a proof rests on. Nothing here searches, or imports the search."""
