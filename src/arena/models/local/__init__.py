"""Downloads, converts and runs the embedded model."""
