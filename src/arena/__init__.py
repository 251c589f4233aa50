"""Models propose. Evidence approves."""
