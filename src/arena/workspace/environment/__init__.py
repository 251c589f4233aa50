"""Gives a command what git does not carry: what `setup` built, a home, and `services`."""
