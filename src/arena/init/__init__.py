"""`arena init`: finds settings under which a project's checks work, by trying them."""
