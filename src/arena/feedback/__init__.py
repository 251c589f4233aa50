"""Records the user's verdict on a run, and turns a rejection into a lesson."""
