"""`@prose` checks documents and data files."""
