"""Arena as a Model Context Protocol server."""
