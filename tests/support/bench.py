"""A workspace on a test's project, as the engine would open it."""

from arena.settings import Home, Settings
from arena.workspace.project import Project
from arena.workspace.snapshot import snapshot
from arena.workspace.store import Store
from arena.workspace.workspace import Workspace


def open_workspace(path, **settings):
    """The workspace, and the tree id of the files as they are now."""
    store = Store(Project.find(path))
    base = snapshot(store)
    return Workspace(store, base, Settings(**settings), Home.find()), base
