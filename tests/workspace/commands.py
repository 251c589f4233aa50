"""Runs one command in a checkout of a test's project."""

from tests.support.bench import open_workspace


def run(repo, command, settings=None, **options):
    workspace, base = open_workspace(repo.path, **(settings or {}))
    with workspace.checkout(base, for_agent=options.get("as_agent", False)) as checkout:
        return checkout.run(command, **{"timeout": 60, **options})
