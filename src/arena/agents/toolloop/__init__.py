"""The built-in solver for a model that can call tools."""
