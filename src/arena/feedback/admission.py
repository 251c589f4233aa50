"""Tries a lesson's check on past work before it joins the gate."""

import re
from dataclasses import dataclass
from functools import cached_property

from arena.checks.gate.gate import Gate
from arena.core.errors import SetupError, UsageError
from arena.core.events import Concluded
from arena.core.evidence import CheckRun
from arena.core.excuses import judged
from arena.engine.context import Run
from arena.workspace.snapshot import snapshot

# What a reason may ask for, the most particular first, and the built-in check that demands it.
_BUILT_IN = (
    (
        r"mobile|phone|responsive|(narrow|small) screen|手机|移动端|窄屏|响应式",
        "@page --widths mobile",
    ),
    (r"tablet|ipad|平板", "@page --widths tablet"),
    (
        r"screenshot|\blooks?\b|ugly|visual|layout|colou?rs?\b|font|spacing|overlap|contrast"
        r"|accessib|截图|难看|丑|样式|布局|外观|配色|排版|无障碍|对比度",
        "@page --widths desktop",
    ),
    (
        r"(broken|dead) (link|anchor)|links? (is|are) (broken|dead)|死链|链接.{0,4}(失效|打不开)",
        "@prose",
    ),
)
_PAGES = (".html", ".htm", ".css", ".md")


@dataclass(frozen=True)
class Showing:
    on_base: CheckRun
    on_work: CheckRun


@dataclass(frozen=True)
class Admission:
    run: Run

    def trial(self, command: str, verdict: Concluded) -> Showing:
        run = self.run
        base, tree = (self._with_scripts(command, tree) for tree in (verdict.base, verdict.tree))
        gate = Gate(
            run.workspace.for_part(run.limits.cancel, holdouts=False),
            task=run.task,
            base=base,
            checks=[command],
            folder=run.folder,
        )
        try:
            baseline = gate.baseline()
        except SetupError as error:
            raise UsageError(error.cause, error.remedy) from None
        examination = gate.examine(tree, baseline, label=f"lesson-{verdict.result.run}")
        return Showing(baseline.checks[0], judged(examination).checks[0])

    def built_in(self, reason: str, verdict: Concluded) -> str | None:
        """Find a built-in check that fits the reason, and that the run fails or never ran."""
        changes = self.run.store.changes(verdict.base, verdict.tree) if verdict.base else ()
        asked = next((check for cue, check in _BUILT_IN if re.search(cue, reason, re.I)), None)
        if not asked or not any(change.path.lower().endswith(_PAGES) for change in changes):
            return None
        try:
            seen = self.trial(asked, verdict).on_work
        except UsageError as error:
            self.run.notify(f"The lesson gets no check. {error}")
            return None
        had = {artifact.name for run in verdict.checks for artifact in run.artifacts}
        pictures = {a.name for a in seen.artifacts if a.media_type.startswith("image/")}
        return asked if not seen.passed or pictures - had else None

    @cached_property
    def _now(self) -> str:
        return snapshot(self.run.store)

    def _with_scripts(self, command: str, tree: str) -> str:
        """Add the lesson's new scripts to an old tree, so that their absence is no failure."""
        store, folder = self.run.store, self.run.project.folder
        words = (word.removeprefix("./") for word in re.findall(r"[^\s'\";&|<>():]+", command))
        paths = [f"{folder}/{word}" if folder else word for word in words]
        now, then = store.files(self._now), self.run.state.concluded
        known = {*store.files(tree), *(store.files(then.tree) if then else ())}
        return store.compose(tree, {p: now[p] for p in paths if p in now and p not in known})
