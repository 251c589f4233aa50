"""Says which branches and releases hold a fault."""
