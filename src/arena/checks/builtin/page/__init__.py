"""`@page`: pages as a real browser shows them."""
