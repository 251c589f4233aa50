"""Many tasks from one file, under one budget."""
