"""What a team shares: claims, tried answers and their outcomes. Evidence stays with its finder."""
