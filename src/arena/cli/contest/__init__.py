"""`arena contest` and its subcommands."""
