"""Wraps the operating system: files, locks, git processes, HTTP and waiting."""
