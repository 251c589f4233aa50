"""`@lint`: only new diagnostics count."""
