"""`@speed` compares the candidate's time with the base's."""
