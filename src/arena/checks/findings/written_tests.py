"""Keeps a tester's files, and runs its tests on the base and on each candidate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.core.evidence import Execution
from arena.core.facts import Tested, TestsWritten, WrittenTest
from arena.core.finding import REQUIREMENT, finding_id
from arena.core.task import Task
from arena.core.text import one_line, printable
from arena.languages import paths
from arena.workspace.checkout import Checkout
from arena.workspace.merge import merge
from arena.workspace.workspace import Workspace

_LONGEST = 120.0
_MOST_LINES = 8
# The lines in which runners state a failure. The rest may be the test's source.
_FAILURE = re.compile(
    r"^[E>] |^\W*([\w.]*(Error|Exception|Failure)\b|not ok\b)"
    r"|^\W*(expected|received|actual|got)\b(?! =)|panicked at|^\s*(left|right):|_test\.go:\d+: ",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class WrittenTests:
    workspace: Workspace
    task: Task
    base: str

    def keep(self, left: str, tests: Sequence[WrittenTest], *, any_new_file: bool) -> TestsWritten:
        """Take the test files from the tree that the tester left. The rest is its throwaway fix."""
        store = self.workspace.store
        kept = {
            change.path: change.new
            for change in store.changes(self.base, left)
            if change.new and (paths.is_test(change.path) or (any_new_file and not change.old))
        }
        checked = {test.id: test for test in map(self._checked, tests)}
        tree = store.compose(self.base, kept)
        return TestsWritten(tree=tree, files=tuple(kept), requirements=tuple(checked.values()))

    def joined(self, earlier: TestsWritten, written: TestsWritten) -> TestsWritten:
        """Put an earlier run's tests before these, unless the two testers used one file."""
        store, theirs = self.workspace.store, self.workspace.store.files(earlier.tree)
        ours = store.files(written.tree)
        if any(ours[path] != theirs[path] for path in set(earlier.files) & set(written.files)):
            return written
        return replace(
            written,
            tree=store.compose(written.tree, {path: theirs[path] for path in earlier.files}),
            files=tuple(dict.fromkeys((*earlier.files, *written.files))),
            requirements=tuple(dict.fromkeys((*earlier.requirements, *written.requirements))),
        )

    def run(self, written: TestsWritten, tree: str, checks: Sequence[str]) -> Tested:
        """Run the tests beside the base's test files, so that no edit of those can sway them."""
        source = ProtectedFiles(self.workspace, self.task, self.base, checks).under_base_tests(tree)
        laid = self.laid_over(written, source.tree)
        commands = dict.fromkeys(test.command for test in written.requirements if test.command)
        with self.workspace.checkout(laid) as checkout:
            runs = {command: self._run(command, checkout) for command in commands}
        done = {test.id: runs[test.command] for test in written.requirements if test.command}
        return Tested(
            tree=tree,
            passed=tuple(id for id, run in done.items() if run.ok),
            failures={id: _failure(run) for id, run in done.items() if not run.ok},
        )

    def laid_over(self, written: TestsWritten, tree: str) -> str:
        """Add the tester's files to a tree. Only a test may replace a file that is there."""
        store = self.workspace.store
        theirs, there = store.files(written.tree), store.files(tree)
        names = (path for path in written.files if paths.is_test(path) or path not in there)
        return store.compose(tree, {path: theirs[path] for path in names})

    def added_to(self, written: TestsWritten, tested: Tested) -> str:
        """Give the candidate with the files whose tests pass. No work of the solver is replaced."""
        store, tests = self.workspace.store, [t for t in written.requirements if t.command]
        failing = [test.command or "" for test in tests if test.id not in tested.passed]
        passing = [test.command or "" for test in tests if test.id in tested.passed]
        if not passing or any(not _named(written.files, [command]) for command in failing):
            # A failing test that names no file may lie in any of them.
            wanted = _named(written.files, passing)
        else:
            wanted = set(written.files)
        theirs, wanted = store.files(written.tree), wanted - _named(written.files, failing)
        offered = store.compose(self.base, {path: theirs[path] for path in wanted})
        merged, own = merge(store, self.base, tested.tree, offered), store.files(tested.tree)
        return store.compose(merged.tree, {path: own.get(path) for path in merged.conflicts})

    def _checked(self, test: WrittenTest) -> WrittenTest:
        """Give the test its id, and drop its quote unless the task holds it."""
        is_quoted = _flat(test.quote or "") and _flat(test.quote or "") in _flat(self.task.words)
        id = finding_id(REQUIREMENT, test.text, test.command)
        return replace(test, id=id, quote=test.quote if is_quoted else None)

    def _run(self, command: str, checkout: Checkout) -> Execution:
        limit = min(self.workspace.settings.check_timeout, _LONGEST)
        # The commands share one checkout of one tree, so what the first compiles serves the rest.
        env = {"PYTHONDONTWRITEBYTECODE": ""}
        return checkout.run(command.replace("\0", ""), timeout=limit, env=env)


def _named(files: Sequence[str], commands: Sequence[str]) -> set[str]:
    words = {word for command in commands for word in re.findall(r"[\w-]+", command)}
    return {path for path in files if paths.name_of(path).partition(".")[0] in words}


def _failure(run: Execution) -> str:
    if run.timed_out:
        return "The test did not end in time."
    lines = [line for line in printable(run.output).split("\n") if line.strip()]
    told = [line for line in lines if _FAILURE.search(line)][:_MOST_LINES] or lines[-2:]
    return "\n".join(one_line(line, 300) for line in told) or f"Exit status {run.exit_code}"


def _flat(text: str) -> str:
    """Drop case, quotation marks and emphasis, which are easily lost in copying."""
    return " ".join(re.sub(r"[`*\"'“”‘’]", "", text).split()).rstrip(".。").lower()
