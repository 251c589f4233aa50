"""Everything that makes evidence."""
