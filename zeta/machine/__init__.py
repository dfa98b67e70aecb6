"""A small vector machine. Formulas and moves are traced to tapes, which one compiled interpreter runs."""
