"""Saves what `init` found in the two settings files, and trusts what the user has agreed to."""

import contextlib
import stat
from pathlib import Path, PurePosixPath

from arena.core.errors import UsageError
from arena.engine import project_settings
from arena.engine.project_files import ApprovedEdits
from arena.init import writing
from arena.init.consent import Consent, Question
from arena.settings import Home
from arena.settings.parsing import Values, file_values, parse
from arena.settings.project_rules import MODELS, SPENDING
from arena.settings.trust import Trust
from arena.system.files import write_whole
from arena.workspace.project import Project

_LOOSENING = ("allow_failing", "unprotect", "waive")


class SettingsFiles:
    def __init__(self, project: Project, home: Home) -> None:
        self._project, self._home, self._edits = project, home, ApprovedEdits(project, home)
        self.path = str(PurePosixPath(project.folder, "arena.toml"))
        if not (project.root / self.path).resolve().is_relative_to(project.root):
            cause = f"{self.path} is a link to a file outside the project"
            raise UsageError(cause, "Replace it by a copy")

    def add(self, shared: Values, own: Values, consent: Consent) -> bool:
        """Add to both files, and tell whether `verify` takes the project's before a commit."""
        project, home = self._project, self._home
        old = project.read(self.path) or b""
        is_agreed = all(map(consent.agrees, self._edits_of_others(old)))
        # Both texts are made before either is written, so that a fault in one changes nothing.
        new = writing.with_settings(old, self.path, shared) if shared else None
        if own:
            data = home.settings.read_bytes() if home.settings.exists() else b""
            place = project.root / project.folder
            data = writing.with_own_settings(data, str(home.settings), place, own)
            _save(home.settings, data, 0o600)
        if new is not None:
            _save(project.root / self.path, new, 0o644)
        self._trust(shared, is_agreed)
        return is_agreed

    def _edits_of_others(self, data: bytes) -> list[Question]:
        """List the file's uncommitted values. An agent may have written them to ease its judge."""
        if not data or self.path in self._edits.over(self._edits.committed):
            return []
        old: Values = {}
        with contextlib.suppress(UsageError):
            old = self._values(self._edits.committed(self.path) or b"")
        new = self._values(data)
        meaning = f"This edit of {self.path} is not committed. `verify` would take it all the same."
        return [
            Question.about(name, new.get(name), meaning, name in old or name in _LOOSENING)
            for name in old | new
            if old.get(name) != new.get(name)
        ]

    def _values(self, data: bytes) -> Values:
        return file_values(parse(data, self.path), self.path)

    def _trust(self, written: Values, is_agreed: bool) -> None:
        """Trust nothing that would spend money: that is for `arena trust` to ask."""
        Trust(self._home, self._project.root).grant(
            one
            for one in project_settings.untrusted(self._project, self._home)
            if one.file == self.path and one.name not in (*MODELS, *SPENDING)
            if is_agreed or written.get(one.name) == one.value
        )
        if is_agreed:
            self._edits.approve(self.path)


def _save(file: Path, data: bytes, new_mode: int) -> None:
    """Write through a link, and keep the file's mode."""
    real = file.resolve()
    write_whole(real, data, stat.S_IMODE(real.stat().st_mode) if real.exists() else new_mode)
