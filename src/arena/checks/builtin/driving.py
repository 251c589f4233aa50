"""Runs one of Arena's own drivers in the sandbox, beside the candidate's code."""

import json
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from arena.checks.builtin.report import Observations
from arena.core.errors import SetupError
from arena.core.text import excerpt
from arena.workspace.checkout import Checkout
from arena.workspace.environment import own_python

_MAX_ANSWER_BYTES = 100_000_000
_START = "import runpy, sys; sys.path += sys.argv[2:]; runpy.run_module(sys.argv[1])['main']()"


def drive(
    checkout: Checkout,
    module: str,
    job: dict[str, Any],
    report: Observations,
    reads: Iterable[Path] = (),
) -> dict[str, Any] | None:
    """Run a driver and return its answer, or record its failure and return None."""
    package = Path(__file__).parents[2]
    folders = own_python.package_folders()
    search = [checkout.show(package).parent, *map(checkout.show, folders)]
    words = [*own_python.interpreter(checkout.show), "-c", _START, module, *map(str, search)]
    printed = bytearray()
    done = checkout.run(
        shlex.join(words),
        timeout=report.time_left,
        reads=[package, *folders, *reads],
        stdin=json.dumps({**job, "max_wait": min(60.0, report.time_left / 2)}).encode(),
        log=report.log,
        on_stdout=lambda chunk: printed.extend(chunk[: _MAX_ANSWER_BYTES - len(printed)]),
    )
    try:
        answer = json.loads(printed) if done.ok else None
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        title = report.say("builtin.check_stopped_before")
        report.broke(title, "driver stopped", done)
        return None
    if "setup_error" in answer:
        raise SetupError(*answer["setup_error"])
    if "server_down" in answer:
        title = report.say("builtin.server_did_not")
        report.fault(f"{title}: {answer['server_down']}", "server down")
        report.note(excerpt(answer["server_output"].strip(), 1500))
        return None
    return answer
