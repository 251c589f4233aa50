"""Turns what the runs and the reading showed into one finding for each old test that changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from arena.checks import compare
from arena.checks.faults import some
from arena.checks.gate import mutation
from arena.checks.gate.records import Lapse, TrialInputs
from arena.checks.gate.trial import Trial
from arena.checks.tampering.protect.edits import Edit, changed_lines
from arena.checks.tampering.protect.pairs import Pair
from arena.languages import paths

# More unedited tests than this, all changed by the same shared code, are one finding.
_MOST_ALIKE = 10


class OldTests:
    def __init__(self, candidate: TrialInputs, trials: Sequence[Trial]) -> None:
        self._candidate, self._trials = candidate, trials
        self._altered, self._protection = candidate.altered, candidate.protection
        self._lapses = [lapse for trial in trials for lapse in trial.lapses]

    def edits(self, settings: Sequence[Edit]) -> list[Edit]:
        """List the changed demands. `settings` are those that were read from settings files."""
        own: dict[Pair, bool] = {}
        unedited: list[Lapse] = []
        for lapse in self._lapses:
            pairs = self._own_code(lapse)
            unedited += [] if pairs else [lapse]
            for pair in pairs:
                own[pair] = own.get(pair, False) or lapse.silences
        # A loosened setting that the check needs in order to pass is reported by its own name.
        needed = {path for lapse in unedited for path in lapse.files}
        settings = [replace(e, silences=True) if e.file in needed else e for e in settings]
        named = {edit.file for edit in settings}
        shared = list(
            self._through_shared_code([x for x in unedited if not x.files or set(x.files) - named])
        )
        shown = {path for edit in shared for path in edit.files}
        doubtful = [
            pair
            for pair in self._altered.pairs
            if pair.is_doubtful and pair not in own and not self._protection.is_freed(pair.old.path)
            if pair in self._ids or pair.old.path not in shown
        ]
        own |= {pair: self._silences_examples(pair) for pair in self._unproven(doubtful)}
        edits = [*(self._edit(pair, silences) for pair, silences in own.items()), *shared]
        # A whole file's difference is shown once.
        shown |= {edit.test for edit in edits}
        return edits + [edit for edit in settings if edit.silences or edit.file not in shown]

    def changed(self) -> Iterator[str]:
        """List the old tests that were edited or removed, whatever allowed it."""
        for pair in self._altered.pairs:
            is_test = pair in self._ids or (pair.old.name and pair.old.assertions)
            if (is_test and pair.is_edited) or pair.is_doubtful:
                yield from self._ids.get(pair) or [self._name(pair)]
        for trial in self._trials:
            known = trial.old_tests
            yield from (lapse.test for lapse in trial.lapses if lapse.test in known)
            yield from trial.freed

    @cached_property
    def _ids(self) -> dict[Pair, list[str]]:
        found = defaultdict(list)
        known = (test for trial in self._trials for test in trial.old_tests)
        for test in dict.fromkeys(known) if self._altered.pairs else ():
            if pair := self._altered.pair(test):
                found[pair].append(test)
        return dict(found)

    def _own_code(self, lapse: Lapse) -> list[Pair]:
        """Find the edited code of the test. A check with no report may hold any of them."""
        if lapse.is_whole_check:
            files = lapse.files or self._candidate.guarded.files
            return [p for p in self._altered.pairs if p.is_doubtful and p.old.path in files]
        pair = self._altered.pair(lapse.test)
        return [pair] if pair and pair.is_edited else []

    def _unproven(self, doubtful: list[Pair]) -> list[Pair]:
        candidate = self._candidate
        rewritten = [
            p for p in doubtful if p.new and p.fresh and not (p.lost_values or p.is_bypassed)
        ]
        if not all(trial.passed for trial in self._trials):
            # The proof needs green runs, and the candidate is refused as it is.
            return [pair for pair in doubtful if pair not in rewritten]
        for trial in self._trials:
            passed = {test for test, outcome in trial.old_tests.items() if outcome != "skipped"}
            pairs = [p for p in rewritten if p in doubtful and passed & set(self._ids.get(p, ()))]
            trees = (candidate.guarded.tree, candidate.tree)
            run = partial(trial.try_briefly, name="planted")
            proven = mutation.keep_their_power(pairs, self._protection.store, *trees, run)
            doubtful = [pair for pair in doubtful if pair not in proven]
        return doubtful

    def _silences_examples(self, pair: Pair) -> bool:
        """Run an edited doctest as the base had it. It is source, so no other run restored it."""
        old, new, candidate = pair.old, pair.new, self._candidate
        if not (old.name and new) or old.path in candidate.guarded.files:
            return False
        (start, end), ids = new.block.place, set(self._ids.get(pair, ()))
        data = new.data[:start] + old.at(old.block.place).encode() + new.data[end:]
        tree = self._protection.store.compose(candidate.tree, {new.path: data})
        mended = (t for t in self._trials if t.passed and not t.before.passed)
        failed = (t for t in mended if not t.before.tests or ids.intersection(t.before.failing))
        return not all(trial.passes_on(tree, "base-examples") for trial in failed)

    def _name(self, pair: Pair) -> str:
        if ids := self._ids.get(pair):
            return ids[0] if len(ids) == 1 else compare.family(ids[0]).removeprefix("::")
        block = pair.old.block
        return "::".join(filter(None, (pair.old.path, *block.scope, block.name)))

    def _edit(self, pair: Pair, silences: bool) -> Edit:
        old, new = pair.old.text, pair.new.text if pair.new else ""
        if not pair.old.name or len(old) + len(new) > 2000:
            old, new = changed_lines(old, new)
        line = pair.lost[0].line if pair.lost else pair.old.block.first
        return Edit(self._name(pair), old, new, (pair.old.path,), line, silences)

    def _through_shared_code(self, lapses: list[Lapse]) -> Iterator[Edit]:
        """Report the tests that a helper, a datum, a setting or the source changed or stopped."""
        alike: dict[tuple[Edit, bool], list[str]] = defaultdict(list)
        for lapse in lapses:
            files = self._causes(lapse)
            sides = [self._differences[path] for path in files]
            old, new = ("\n".join(side[at] for side in sides if side[at]) for at in (0, 1))
            # A test that could not be loaded or built has not been seen to fail.
            silences = lapse.silences and not lapse.is_unloaded
            name = some(files) if lapse.is_whole_check and files and not silences else lapse.test
            alike[Edit("", old, new, files, None, silences), lapse.is_unloaded].append(name)
        for (edit, is_unloaded), found in alike.items():
            tests = sorted(set(found))
            is_one = is_unloaded or len(tests) > _MOST_ALIKE
            for group in [tests] if is_one else [[test] for test in tests]:
                old = edit.old or ("" if edit.files else "\n".join(group))
                yield replace(
                    edit, test=some(group) if group[1:] else group[0], old=old, covers=tuple(group)
                )

    def _causes(self, lapse: Lapse) -> tuple[str, ...]:
        files = list(lapse.files or self._differences)
        home = self._altered.home(lapse.test)
        shared = [path for path in files if path == home or not paths.has_test_name(path)]
        shared = [path for path in shared if any(self._differences[path])]
        # A datum that is named after its test belongs to that test alone.
        stems = {path: paths.name_of(path).partition(".")[0] for path in shared}
        named = [path for path in shared if stems[path] and stems[path] in compare.leaf(lapse.test)]
        return tuple(named or shared or files)

    @cached_property
    def _differences(self) -> dict[str, tuple[str, str]]:
        """Give the changed lines of each file that judges, less those of the tests themselves."""
        candidate, text, found = self._candidate, self._protection.text, {}
        for path in candidate.guarded.files:
            old, new = text(self._protection.base, path), text(candidate.tree, path)
            whole = changed_lines(old, new)
            for pair in (pair for pair in self._ids if pair.old.path == path):
                old = old.replace("\n".join(pair.old.lines), "", 1)
                new = new.replace("\n".join(pair.new.lines), "", 1) if pair.new else new
            sides = lines if any(lines := changed_lines(old, new)) else whole
            before, after = (f"{path}:\n{side}" if side else "" for side in sides)
            found[path] = before, after
        return found
