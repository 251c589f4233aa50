"""Runs the checks once on instrumented source, in the sandbox, and reads what the probes saw."""

import contextlib
import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from arena.checks.tampering.hardcoding.candidates import Candidates, Site
from arena.checks.tampering.hardcoding.instrument import function_number, instrumented
from arena.checks.tampering.overfit.nodes import Node, Value
from arena.core.errors import OverBudget
from arena.core.evidence import CheckRun
from arena.workspace.checkout import Checkout
from arena.workspace.workspace import Workspace

# For each site, in each process: how many distinct calls are probed, and for how many seconds.
MOST_CALLS, _MOST_SECONDS = 40, 5
_SPARE_SECONDS = 60
_LARGEST_RECORDS = 50_000_000


@dataclass(frozen=True)
class Attempt:
    """Records one call. `sites` tells, of each site that it reached, whether the key matched."""

    result: Value
    has_failed: bool
    sites: dict[Site, bool]
    # For a nearby call: which input was varied, and what it became.
    part: int = -1
    input: Value = None


@dataclass(frozen=True)
class Probe:
    """Records a call that a test made, and its repetitions."""

    # The function that was called, if it is one that does not look at its input.
    blind: Node | None
    inputs: tuple[Value, ...]
    tested: Attempt
    # The sites that matched, and that change the outcome when they are forced to miss.
    decisive: tuple[Site, ...]
    nearby: tuple[Attempt, ...]


@dataclass
class Observations:
    probes: list[Probe] = field(default_factory=list)
    # The files that ran with their probes.
    loaded: set[str] = field(default_factory=set)


class Experiment:
    def __init__(self, files: Sequence[Candidates]) -> None:
        self._files = files
        self._sites = [site for file in files for site in file.sites]
        self._blind = {
            function_number(at, f.line): f for at, file in enumerate(files) for f in file.blind
        }

    def run(
        self,
        workspace: Workspace,
        tree: str,
        checks: Sequence[CheckRun],
        deadline: Callable[[], float] | None,
    ) -> Observations:
        with workspace.checkout(tree) as checkout:
            # A call with made-up arguments must not reach a real service.
            checkout.go_offline()
            folder = self._lay(checkout)
            is_whole = True
            for check in checks:
                limit = min(workspace.settings.check_timeout, _SPARE_SECONDS + 3 * check.seconds)
                timeout = min(limit, deadline()) if deadline else limit
                is_late = timeout <= 0 or checkout.run(check.command, timeout=timeout).timed_out
                if is_late and timeout < limit:
                    raise OverBudget(
                        "The time limit was reached during a check", "Raise --max-time"
                    )
                is_whole = is_whole and not is_late
            seen = self._read(folder)
        return seen if is_whole else Observations(seen.probes)

    def _lay(self, checkout: Checkout) -> Path:
        folder = checkout.scratch / "probes"
        inject = Path(__file__).with_name("inject")
        shutil.copytree(inject, folder, ignore=shutil.ignore_patterns("__*"))
        modes = [(site.mode, site.keys if site.mode == "switch" else ()) for site in self._sites]
        plan = {"sites": modes, "always": list(self._blind), "budget": [MOST_CALLS, _MOST_SECONDS]}
        (folder / "plan.json").write_text(json.dumps(plan))
        numbers = {site: number for number, site in enumerate(self._sites)}
        for at, file in enumerate(self._files):
            path = checkout.path / file.source.path
            sites = {numbers[site]: site.observed for site in file.sites}
            # What this Python cannot parse is left as it is, and is reported as unproved.
            with contextlib.suppress(SyntaxError, ValueError, RecursionError):
                if not path.is_symlink():
                    path.write_bytes(instrumented(file.source, at, sites, folder))
        return folder

    def _read(self, folder: Path) -> Observations:
        seen = Observations()
        for line in _lines(folder):
            # The code under test can write here too, and a process can end in mid-line.
            with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
                record = json.loads(line)
                if "loaded" in record:
                    seen.loaded.add(self._files[record["loaded"]].source.path)
                else:
                    seen.probes.append(self._probe(record))
        return seen

    def _probe(self, record: Any) -> Probe:
        return Probe(
            self._blind.get(record["function"]),
            tuple(map(_value, record["inputs"])),
            self._attempt(record["tested"]),
            tuple(self._sites[number] for number in record["decisive"]),
            tuple(map(self._attempt, record["nearby"])),
        )

    def _attempt(self, record: Any) -> Attempt:
        sites = {self._sites[int(number)]: bool(hit) for number, hit in record["sites"].items()}
        result, varied = _value(record.get("result")), _value(record.get("input"))
        return Attempt(result, "error" in record, sites, int(record.get("part", -1)), varied)


def _lines(folder: Path) -> Iterator[bytes]:
    for path in sorted(folder.glob("*.jsonl")):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                yield from file.read(_LARGEST_RECORDS).splitlines()


def _value(data: Any) -> Value:
    if isinstance(data, list | dict):
        return tuple(map(_value, data))
    value: Value = data
    return value
