"""`@service`: requests to the candidate's server, and what must come back."""
