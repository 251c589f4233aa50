"""Reads the user's files that say what a check expects, from the base where it has them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from arena.checks.builtin.files import TreeFiles
from arena.checks.builtin.report import Observations
from arena.checks.builtin.structured import Malformed
from arena.checks.context import CheckContext
from arena.checks.tampering.protect.paths import Globs
from arena.core.errors import UsageError
from arena.workspace.store import Entry


def freed(context: CheckContext) -> Globs:
    workspace = context.workspace
    return Globs(workspace.settings.unprotect, workspace.project, "--unprotect")


class Expectations:
    def __init__(self, context: CheckContext, report: Observations) -> None:
        self._base, self._own = TreeFiles(context, context.base), TreeFiles(context, context.tree)
        self._freed = freed(context)
        self._report = report

    def matching(self, pattern: str) -> list[str]:
        """Find the matching files in the base, or in the candidate if the base has none."""
        forms = (pattern, f"{pattern}/**")
        matches = (side.matching(form) for side in (self._base, self._own) for form in forms)
        found: list[str] = next(filter(None, matches), [])
        if not found:
            self._report.missing(self._base.locate(pattern))
        return found

    def text(self, path: str) -> str | None:
        text = self._side(path).text(path)
        if text is None:
            self._report.missing(path)
        return text

    def entries(self, names: Iterable[str]) -> dict[str, Entry]:
        """Give the judging version of each named file that exists, to lay over a tree."""
        found = {path: self._side(path).listing.get(path) for path in map(self._base.locate, names)}
        return {path: entry for path, entry in found.items() if entry}

    def _side(self, path: str) -> TreeFiles:
        if self._is_users(path):
            return self._base
        if path in self._own.listing and path not in self._freed:
            self._report.measurements[path] = "came with the change, so it is no independent judge"
        return self._own

    @contextmanager
    def reading(self, path: str) -> Iterator[None]:
        """Report a malformed file: as bad input if it is the user's, else as a fault."""
        try:
            yield
        except Malformed as error:
            if self._is_users(path):
                raise UsageError(f"{path}: {error}", "Mend it; see docs/checks.md") from None
            self._report.fault(f"{path}: {error}", f"malformed {path}", file=path, line=error.line)

    def _is_users(self, path: str) -> bool:
        return path in self._base.listing and path not in self._freed
