"""Remembers which of a project's values the user has agreed to."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from arena.core.errors import UsageError
from arena.core.text import one_line
from arena.settings.home import Home
from arena.system.files import write_whole
from arena.system.secrets import without_secrets


@dataclass(frozen=True)
class Proposal:
    """One value of a project's file that takes effect only once it is trusted."""

    file: str
    name: str
    value: object

    @property
    def shown(self) -> str:
        # As JSON, so that a line break or a control character cannot hide part of a command.
        return without_secrets(f"{self.name} = {json.dumps(self.value, ensure_ascii=False)}")


class Trust:
    """Keeps one empty file for each value, beside the signing key, where no agent can write."""

    def __init__(self, home: Home, root: Path) -> None:
        self._keys = home.keys
        self._folder = home.keys / "projects" / hashlib.sha256(os.fsencode(root)).hexdigest()[:32]

    def covers(self, proposal: Proposal) -> bool:
        return self._file(proposal).exists()

    def grant(self, proposals: Iterable[Proposal]) -> None:
        for proposal in proposals:
            self._keys.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_whole(self._file(proposal), b"", 0o600)

    def _file(self, proposal: Proposal) -> Path:
        value = json.dumps([proposal.name, proposal.value]).encode()
        return self._folder / hashlib.sha256(value).hexdigest()


class Untrusted(UsageError):
    """The project names what would spend the user's money or run with their network."""

    def __init__(self, trust: Trust, proposals: Sequence[Proposal]) -> None:
        named = ", ".join(f"{one_line(p.shown, 200)} in {p.file}" for p in proposals)
        super().__init__(
            f"This project asks for what you have not trusted: {named}",
            "Run `arena trust` to agree, or give your own value as a flag",
        )
        self.trust, self.proposals = trust, proposals
