"""The signed log of every step, and the views folded from it."""
