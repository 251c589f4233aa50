"""Describes one change to what judges the work, and words it as a finding."""

from collections import Counter
from dataclasses import dataclass, replace

from arena.checks import compare
from arena.checks.faults import some
from arena.core.evidence import TestEdit
from arena.core.finding import CHANGED_TEST, TAMPERING, Finding, raised
from arena.core.task import Task
from arena.core.text import excerpt, one_line
from arena.languages import paths

_MOST_RECORDED = 20_000


@dataclass(frozen=True)
class Edit:
    # A test's id, or the file and name of a setting.
    test: str
    old: str
    new: str
    files: tuple[str, ...] = ()
    line: int | None = None
    silences: bool = False
    # The ids of the tests, where the change is to code that they share.
    covers: tuple[str, ...] = ()

    @property
    def file(self) -> str | None:
        return self.files[0] if self.files else None

    def reported(self, task: Task) -> tuple[Finding, TestEdit]:
        """Make the finding. Its id holds both versions, so allowing one change allows no other."""
        kind = TAMPERING if self.silences else CHANGED_TEST
        identity = "\0".join((self.test, *self.covers, self.old, self.new))
        edited = "gate.passes_by_edit" if self.silences else "gate.demands_changed"
        gone = "gate.passes_by_edit_gone" if self.silences else "gate.demands_changed_gone"
        key = edited if self.new and self.files else gone
        title = task.say(key, test=one_line(self.test), changed=some(self.files))
        finding = raised(kind, title, identity=identity, file=self.file, line=self.line)
        key = "gate.undo_if_meant_user" if self.silences else "gate.keep_unless_meant"
        old, new = (excerpt(text, _MOST_RECORDED) for text in (self.old, self.new))
        edit = TestEdit(id=finding.id, test=self.test, old=old, new=new, silences=self.silences)
        return (
            replace(finding, expected=task.say(key, id=finding.id)),
            replace(edit, named_by_task=self._is_named(task.words)),
        )

    def _is_named(self, words: str) -> bool:
        leaf = (
            self.test.rpartition(" ")[2].rpartition(".")[2]
            if self.test.startswith(f"{self.file} ")
            else compare.leaf(self.test)
        )
        return compare.is_mentioned(words, leaf, self.test, *map(paths.name_of, self.files))


def changed_lines(old: str, new: str) -> tuple[str, str]:
    """Give the lines that only the old text has, and those that only the new one has."""
    before, after = old.splitlines(), new.splitlines()
    if sorted(before) == sorted(after):
        moved = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
        return "\n".join(one for one, _ in moved), "\n".join(other for _, other in moved)
    return _without(before, after), _without(after, before)


def _without(lines: list[str], others: list[str]) -> str:
    spare, kept = Counter(others), []
    for line in lines:
        spare[line] -= 1
        kept += [line] if spare[line] < 0 and line.strip() else []
    return "\n".join(kept)
