"""Role files, hiring and lessons."""
