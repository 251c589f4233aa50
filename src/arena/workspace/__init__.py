"""Snapshots of the user's tree, private checkouts and the sandbox."""
