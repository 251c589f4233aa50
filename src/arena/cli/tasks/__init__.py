"""The commands for runs that exist, and for many at once."""
