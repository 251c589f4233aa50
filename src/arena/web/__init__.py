"""The live board and its JSON API."""
