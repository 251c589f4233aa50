"""`@service` sends requests to the candidate's server, and checks the responses."""
