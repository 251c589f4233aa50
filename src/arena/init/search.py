"""Searches for the plan under which most tests pass. A setting is kept only if it helped."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from arena.checks.ecosystems.base import Install
from arena.checks.ecosystems.folder import Folder
from arena.init import services
from arena.init.plan import LISTS, Attempt, Plan
from arena.init.trying import Trier

_TRYING_ON = "That works, and is kept unless more tests pass another way. These tries may fail."
_MOST_INSTALLS, _MOST_STEPS = 4, 12
_ABSENT = re.compile(r"No module named|Cannot find (module|package)|(command|:) not found")


class Search:
    def __init__(self, trier: Trier, is_allowed: Callable[[Plan], bool]) -> None:
        self._trier, self._is_allowed = trier, is_allowed
        self._clues = services.Clues(Folder(trier.store, trier.tree, ""))
        self._has_own_checks = bool(trier.settings.checks)
        self.attempts: dict[Plan, Attempt] = {}

    def best(self) -> Attempt:
        """Prefer `setup`, which follows a change of dependencies, unless fewer tests pass by it."""
        own = self._start([Install("", suite.check) for suite in self._trier.suites])
        preferred, last_resorts = self._installs()
        tried: list[Attempt] = []
        for start in (*preferred[:1], own, *preferred[1:], *last_resorts):
            best = max(tried, key=_rank, default=None)
            if best and _is_enough(best, tried):
                break
            if best and start in last_resorts and not _lacks_packages(best):
                break
            plan = replace(best.plan, commands=start.commands, setup=start.setup) if best else start
            if self._is_allowed(plan):
                if best and not best.broken:
                    self._trier.notify(_TRYING_ON)
                tried.append(self._improve(plan))
        return max(tried, key=_rank)

    def _installs(self) -> tuple[list[Plan], list[Plan]]:
        """List the plans with a `setup` for all suites: the preferred, and the last resorts."""
        suites = () if self._trier.settings.setup else self._trier.suites
        each = [
            list(islice(s.ecosystem.installs(s.folder, s.check), _MOST_INSTALLS)) for s in suites
        ]
        preferred: list[Plan] = []
        last_resorts: list[Plan] = []
        for number in range(max(map(len, each), default=0)):
            chosen = [
                installs[: number + 1][-1] if installs else Install("", suite.check, True)
                for suite, installs in zip(suites, each, strict=True)
            ]
            is_last = all(install.is_last_resort for install in chosen)
            (last_resorts if is_last else preferred).append(self._start(chosen))
        return preferred, last_resorts

    def _start(self, installs: list[Install]) -> Plan:
        pairs = zip(self._trier.suites, installs, strict=True)
        steps = [suite.folder.run_from("", one.setup) for suite, one in pairs if one.setup]
        steps = [f"({step})" if len(steps) > 1 and step[:3] == "cd " else step for step in steps]
        commands = () if self._has_own_checks else tuple(one.check for one in installs)
        return Plan(commands, setup=" && ".join(dict.fromkeys(steps)) or None)

    def _improve(self, plan: Plan) -> Attempt:
        """Add one remedy at a time. One that only changes the need is kept while it leads on."""
        path = [furthest := self._attempt(plan)]
        best, limit = furthest, len(self.attempts) + _MOST_STEPS
        while path and not best.is_perfect and len(self.attempts) < limit:
            untried = (one for one in self._remedies(path[-1]) if one not in self.attempts)
            remedy = next(filter(self._is_allowed, untried), None)
            if remedy is None:
                path.pop()
            elif (attempt := self._attempt(remedy)).score > best.score:
                path = [best := attempt]
                furthest = attempt
            elif attempt.score == best.score and _needs(attempt) != _needs(path[-1]):
                path.append(attempt)
                furthest = attempt if attempt.obstacles else furthest
        # Where nothing works, the last need is the one that the user must hear of.
        return furthest if best.broken else best

    def _attempt(self, plan: Plan) -> Attempt:
        if plan not in self.attempts:
            self.attempts[plan] = self._trier.attempt(plan)
        return self.attempts[plan]

    def _remedies(self, attempt: Attempt) -> Iterator[Plan]:
        """List what may help, that which widens nothing first."""
        plan = attempt.plan
        if attempt.has_failed_setup:
            return
        for number, (suite, run) in enumerate(zip(self._trier.suites, attempt.runs, strict=False)):
            if plan.commands and (not run.passed or run.command in attempt.blind):
                for command in suite.ecosystem.variants(suite.folder, plan.commands[number]):
                    commands = (*plan.commands[:number], command, *plan.commands[number + 1 :])
                    yield replace(plan, commands=commands)
        output = "\n".join(run.output for run in attempt.runs if not run.passed)
        started = plan.over(self._trier.settings).services
        # No server helps a check that cannot start for want of a package.
        if not (attempt.broken and _ABSENT.search(output)):
            yield from services.plans(plan, started, self._clues, output)
        for setting, value in _needs(attempt):
            if setting == "allow_network" or (setting in LISTS and value):
                yield plan.adding(setting, value)


def _needs(attempt: Attempt) -> list[tuple[str, str]]:
    return [(obstacle.setting, obstacle.value) for obstacle in attempt.obstacles]


def _rank(attempt: Attempt) -> tuple[int, ...]:
    return *attempt.score, not attempt.has_failed_setup, bool(attempt.plan.setup)


def _is_enough(best: Attempt, tried: list[Attempt]) -> bool:
    """Tell whether no other way to install could do better."""
    if best.broken or best.blind or not best.plan.setup:
        return False
    was_compared = any(not attempt.plan.setup for attempt in tried)
    return best.is_perfect or (was_compared and not _lacks_packages(best))


def _lacks_packages(attempt: Attempt) -> bool:
    is_said = any(_ABSENT.search(run.output) for run in attempt.runs if not run.passed)
    return is_said or any(setting == "setup" for setting, _ in _needs(attempt))
