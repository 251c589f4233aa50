"""Places a reviewer's findings in the candidate, checks what they cite, and gives them ids."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from arena.core.events import Claim
from arena.core.finding import Finding, finding_id
from arena.core.task import Task
from arena.formats.diff import removed_lines
from arena.workspace import reading
from arena.workspace.store import Store


@dataclass(frozen=True)
class FindingValidator:
    store: Store
    task: Task
    base: str
    tree: str
    # The ids and texts of the lessons in force.
    lessons: Collection[str]

    def claims(self, findings: Iterable[Finding], earlier: Sequence[Finding]) -> tuple[Claim, ...]:
        claims: list[Claim] = []
        for given in findings:
            placed = self._locate(given)
            finding, basis = placed or given, _flat(given.basis or "")
            id = _id(finding, earlier, [claim.finding for claim in claims])
            claims.append(
                Claim(
                    finding=replace(finding, id=id, standing="opinion", ruling=None),
                    located=placed is not None,
                    cites_lesson=any(_holds(basis, _flat(lesson)) for lesson in self.lessons),
                )
            )
        return tuple(claims)

    def _locate(self, finding: Finding) -> Finding | None:
        for quote in _spellings(finding.quote or ""):
            for path in self._files_meant(finding.file):
                if lines := _lines_with(self.store.text(self.tree, path), quote):
                    line = min(lines, key=lambda number: abs(number - (finding.line or 0)))
                    return replace(finding, file=path, line=line)
            if any(_flat(quote) in text for text in self._elsewhere):
                return finding
        return None

    def _files_meant(self, named: str | None) -> list[str]:
        """Find the files that a path may mean, written as in a diff or from the user's folder."""
        store, project = self.store, self.store.project
        changed = [change.path for change in store.changes(self.base, self.tree)]
        if not named:
            return changed[:50]
        name = re.sub(r":\d+$", "", named).removeprefix(f"{project.root}/").removeprefix("./")
        guesses = (name, f"{project.folder}/{name}", re.sub(r"^[ab]/", "", name))
        there = [path for path in guesses if path in store.files(self.tree)]
        return there[:1] or [path for path in changed if path.endswith(f"/{name}")]

    @cached_property
    def _elsewhere(self) -> tuple[str, ...]:
        diff = reading.diff(self.store, self.base, self.tree, context=0)
        return _flat(self.task.words), _flat("\n".join(removed_lines(diff)))


def _id(finding: Finding, earlier: Sequence[Finding], beside: Sequence[Finding]) -> str:
    """Choose an id that stays when the finding's words or line change, and is its own."""
    same = (f.id for f in (*beside, *earlier) if (f.file, f.title) == (finding.file, finding.title))
    by_place = finding_id(finding.file, finding.quote or finding.title)
    by_words = finding_id(finding.file, finding.quote, finding.title)
    taken = {f.id for f in beside if (f.title, f.quote) != (finding.title, finding.quote)}
    return next((id for id in (*same, by_place) if id not in taken), by_words)


def _spellings(quote: str) -> list[str]:
    unmarked = re.sub(r"(?m)^[+-]", "", quote.strip()).strip("`")
    return [text for text in dict.fromkeys((quote, unmarked)) if text.strip()]


def _lines_with(text: str, quote: str) -> list[int]:
    if _flat(quote) not in _flat(text):
        return []
    hits = re.finditer(r"\s+".join(map(re.escape, quote.split())), text)
    return [text.count("\n", 0, hit.start()) + 1 for _, hit in zip(range(200), hits, strict=False)]


def _holds(text: str, value: str) -> bool:
    """Tell whether the text holds the whole value: 2 is in "must be 2." and not in "12.5"."""
    spelling = r"\s*".join(map(re.escape, re.findall(r"\w+(?:\.\d+)?|\S", value, re.ASCII)))
    pattern = rf"(?<![\w.-]){spelling}(?!\w|\.\d)"
    return bool(spelling) and re.search(pattern, text, re.ASCII) is not None


def _flat(text: str) -> str:
    return " ".join(text.split())
