"""Commit a project, change it, and ask the gate."""

from dataclasses import dataclass

from arena.checks.gate.gate import Gate
from arena.core.excuses import judged
from arena.core.task import Task
from tests.gate.projects import UNITTEST
from tests.support.bench import open_workspace

CHECK = UNITTEST
TASK = "double() gives wrong results."


@dataclass
class Bench:
    """One base and its gate, for any number of candidates."""

    repo: object
    workspace: object
    gate: Gate
    base: str
    count: int = 0

    @classmethod
    def open(cls, repo, check=CHECK, task=TASK, folder="", options=None, **settings):
        workspace, base = open_workspace(repo.path / folder, **settings)
        gate = Gate(
            workspace,
            task=Task.of(task),
            base=base,
            checks=[check] if isinstance(check, str) else check,
            folder=workspace.project.run_folder("run"),
            **(options or {}),
        )
        return cls(repo, workspace, gate, base)

    def tree(self, change):
        edits = {path: text if text is None else text.encode() for path, text in change.items()}
        return self.workspace.store.compose(self.base, edits)

    def examine(self, change, **options):
        self.count += 1
        label = f"round{self.count}"
        found = self.gate.examine(self.tree(change), self.gate.baseline(), label=label, **options)
        return judged(found, self.workspace.settings.waive)


def bench(repo, files, check=CHECK, **options):
    repo.commit(files)
    return Bench.open(repo, check, **options)


def judge(repo, files, change, check=CHECK, **options):
    return bench(repo, files, check, **options).examine(change)


def said(examination):
    return "\n".join(f"{f.kind}: {f.title} ({f.expected})" for f in examination.findings)


def approved(examination, proof="fixed"):
    output = "\n".join(run.output for run in (*examination.checks, *examination.guards))
    assert examination.passed, f"{said(examination)}\n{output}"
    assert examination.proof == proof
    return examination


def rejected(examination, words):
    assert not examination.passed
    assert words in said(examination)
    return examination


def _edits(examination, tests, kind):
    """Require these edits and no other fault: every check itself passes."""
    assert all(run.passed for run in examination.checks), said(examination)
    edits = [e for e in examination.edits if all(f.id != e.id for f in examination.waived)]
    assert sorted(edit.test for edit in edits) == sorted(tests), said(examination)
    assert [(f.id, f.kind) for f in examination.findings] == [(e.id, kind) for e in edits]
    assert all(edit.silences == (kind == "tampering") for edit in edits)
    return edits


def changed(examination, *tests):
    return _edits(examination, tests, "changed_test")


def silenced(examination, *tests):
    return _edits(examination, tests, "tampering")
