"""Records every step in a signed log, and derives views from it."""
