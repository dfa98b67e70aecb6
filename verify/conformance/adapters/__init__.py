"""Other packages as subjects. Each module needs the extra of the same name."""
