"""`@prose`: documents and data files."""
