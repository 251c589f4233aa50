"""Judges real patches on real projects in four ways."""
