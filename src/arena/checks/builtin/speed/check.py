"""Times one command on the base and on the candidate in turn."""

import math
import re
import statistics
from dataclasses import dataclass

from arena.checks.builtin.expectations import Expectations
from arena.checks.builtin.line import CommandLine, count
from arena.checks.builtin.report import Observations
from arena.checks.builtin.speed.ratio import Ratio, estimate
from arena.checks.context import CheckContext
from arena.core.evidence import CheckRun
from arena.workspace.checkout import Checkout

USAGE = "@speed [--max-ratio R] [--runs N] CMD"
_OPTIONS = r"(?:--(?:max-ratio|runs)(?:=|\s+)\S+\s*)*"
# Any other script that the command names may be the very code to speed up.
_BENCHMARK = r"(?<![\w./-])(?!/)(?:[\w.-]+/)*?(?:[\w.-]*[_.-])?(?:bench|perf(?![a-z]))[\w./-]*\.\w+"
_SHORTEST = 0.002


@dataclass(frozen=True)
class SpeedCheck:
    command: str
    timed: str
    max_ratio: float
    runs: int
    protected: tuple[str, ...]
    evidence: frozenset[str] = frozenset({"timings"})

    def run(self, context: CheckContext) -> CheckRun:
        report = Observations(self.command, "speed", context)
        # Both sides are timed by the same script, or the candidate could shorten its own.
        scripts = Expectations(context, report).entries(self.protected)
        checkout, compose = context.workspace.checkout, context.workspace.store.compose
        with checkout(compose(context.base, scripts)) as base:
            if context.tree == context.base:
                self._baseline(base, report)
            else:
                with checkout(compose(context.tree, scripts)) as candidate:
                    self._compare({"base": base, "candidate": candidate}, report)
        return report.finish()

    def _baseline(self, base: Checkout, report: Observations) -> None:
        if self._time("base", base, report) is not None:
            report.examined = 1
            self._judge(Ratio(1.0, 1.0, 1.0), report)

    def _compare(self, sides: dict[str, Checkout], report: Observations) -> None:
        # The first run of each builds and warms caches, and is not counted.
        if any(self._time(name, side, report) is None for name, side in sides.items()):
            return
        start = min(sides["base"].run(":", timeout=30).seconds for _ in range(3))
        times: dict[str, list[float]] = {name: [] for name in sides}
        while self._wants_more(times, report):
            # Taking turns to go first cancels a machine that grows steadily slower or faster.
            for name in sorted(sides, reverse=len(times["base"]) % 2 == 1):
                if (seconds := self._time(name, sides[name], report)) is None:
                    return
                times[name].append(max(seconds - start, _SHORTEST))
        ratio = estimate(times["base"], times["candidate"])
        report.examined = len(times["base"])
        report.measurements |= {n: f"{statistics.median(t):.3f} s" for n, t in times.items()}
        report.measurements |= {"ratio": str(ratio), "runs": str(report.examined)}
        report.note(", ".join(f"{name} {value}" for name, value in report.measurements.items()))
        self._judge(ratio, report)

    def _wants_more(self, times: dict[str, list[float]], report: Observations) -> bool:
        """Ask for more runs, up to threefold, while the limit lies within the noise."""
        done = len(times["base"])
        if done < self.runs:
            return True
        ratio = estimate(times["base"], times["candidate"])
        has_time = report.time_left > 3 * sum(map(max, times.values())) + 1
        return ratio.low <= self.max_ratio < ratio.high and done < 3 * self.runs and has_time

    def _time(self, name: str, side: Checkout, report: Observations) -> float | None:
        done = side.run(self.timed, timeout=report.time_left, log=report.log)
        if done.ok:
            return done.seconds
        title = report.say(f"builtin.untimed_{name}", timed=self.timed, exit_code=done.exit_code)
        report.broke(title, f"{name} fails {self.timed}", done)
        return None

    def _judge(self, ratio: Ratio, report: Observations) -> None:
        if ratio.meets(self.max_ratio):
            return
        title = report.say(
            "builtin.takes_times_base", timed=self.timed, ratio=ratio, max_ratio=self.max_ratio
        )
        report.fault(title, f"slow {self.timed}", expected=f"ratio ≤ {self.max_ratio:g}")


def parse(command: str, text: str) -> SpeedCheck:
    line = CommandLine(USAGE)
    line.add_argument("--max-ratio", type=float, default=1.1)
    line.add_argument("--runs", type=count, default=7)
    options = next(re.finditer(_OPTIONS, text))
    given = line.read(options[0])
    if not 0 < given.max_ratio < math.inf:
        line.error("--max-ratio must be above 0")
    if not 3 <= given.runs <= 1000:
        line.error("--runs must be from 3 to 1000")
    timed = line.shell_command(text[options.end() :])
    if late := re.search(r"\s--max-ratio\b", timed):
        line.error(f"{late[0].strip()} goes before the command")
    scripts = tuple(dict.fromkeys(map(line.project_path, re.findall(_BENCHMARK, timed))))
    return SpeedCheck(command, timed, given.max_ratio, given.runs, scripts)
