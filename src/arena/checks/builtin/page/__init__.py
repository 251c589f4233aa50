"""`@page` checks pages in a real browser."""
