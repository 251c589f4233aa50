"""Parse, call, show. No decisions."""
