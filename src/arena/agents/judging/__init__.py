"""The seats that judge the work: reviewer, tester and referee."""
