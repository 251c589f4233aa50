"""`@speed`: the candidate's time against the base's."""
