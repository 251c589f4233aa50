"""What belongs to the checks and not to the work, and what a candidate did to it."""
