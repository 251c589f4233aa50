"""Finds the commit that a change on GitHub is judged against: where it leaves its target."""

from collections.abc import Mapping
from typing import Any

from arena.core.errors import SetupError, UsageError
from arena.workspace.git import GitError
from arena.workspace.project import Project

_HISTORY = "Give actions/checkout `fetch-depth: 0`"


def merge_base(project: Project, event: Mapping[str, Any], given: str = "") -> str:
    """Find the merge base with `given` or the event's target, fetching history if it is lacking."""
    head = project.revision("HEAD")
    if head is None:
        raise UsageError("There is no checkout here", "Run actions/checkout before this step")
    target = given or _merged_into(project, head, event) or _target(event)
    if not target or target.startswith("-"):
        raise UsageError("This event names no base to judge against", "Set the input `base`")
    if project.git("rev-parse", "--is-shallow-repository").strip() == b"true":
        _fetch(project, "--unshallow", "origin", head)
    commit = project.revision(f"refs/remotes/origin/{target}") or project.revision(target)
    if commit is None:
        _fetch(project, "origin", target.removeprefix("origin/"))
        commit = project.revision("FETCH_HEAD")
    found = project.git("merge-base", commit or target, head, allow=(0, 1)).decode().strip()
    if not found:
        raise UsageError(f"{target} and this change share no history", "Set the input `base`")
    if found == head:
        _require_proposal(project, head, event)
    return found


def description(event: Mapping[str, Any]) -> str:
    """Give what the pull request says that it does."""
    return "\n\n".join(_named(event, "pull_request", part) for part in ("title", "body")).strip()


def _require_proposal(project: Project, head: str, event: Mapping[str, Any]) -> None:
    """Refuse a checkout that lacks the change, as the default of `pull_request_target` does."""
    proposed = _named(event, "pull_request", "head", "sha")
    if not proposed.isalnum():
        return
    asked = ("merge-base", proposed, head)
    if project.git(*asked, allow=(0, 1, 128)).decode().strip() != proposed:
        raise UsageError(
            f"The pull request's head, {proposed[:12]}, is not checked out",
            "Run on `pull_request`, or give actions/checkout the head's commit as `ref`",
        )


def _merged_into(project: Project, head: str, event: Mapping[str, Any]) -> str:
    """Find the target commit of GitHub's trial merge, which may be later than the event's."""
    proposed = _named(event, "pull_request", "head", "sha")
    header = project.git("cat-file", "commit", head).decode(errors="replace").partition("\n\n")[0]
    parents = [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]
    return parents[0] if parents[1:] == [proposed] else ""


def _target(event: Mapping[str, Any]) -> str:
    before = _named(event, "before")
    if before and not before.strip("0"):  # The first push of a branch.
        return _named(event, "repository", "default_branch")
    requested = _named(event, "pull_request", "base", "sha")
    return requested or _named(event, "merge_group", "base_sha") or before


def _named(value: object, *keys: str) -> str:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, str) else ""


def _fetch(project: Project, *words: str) -> None:
    try:
        project.git("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *words)
    except GitError as error:
        remedy = f"{_HISTORY}, and check the input `base`"
        raise SetupError(f"The base cannot be found: {error.cause}", remedy) from None
