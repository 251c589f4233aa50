"""Sets every runner's reporter up in a checkout's scratch folder, and gathers what they wrote."""

import os
import re
import shlex
import shutil
from collections.abc import Container, Mapping
from functools import partial
from pathlib import Path

from arena.checks.runners import records, shims
from arena.checks.runners.interpreters import Interpreter, separator
from arena.checks.runners.registry import RUNNERS
from arena.checks.runners.report import Report
from arena.checks.runners.runner import Output
from arena.workspace.checkout import Checkout

_INJECTED = Path(__file__).parent / "inject"
# A word of the shell with its quotes, or any other character.
_TOKEN = re.compile(r"""(?s)\\\n|(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s;&|()'"\\])+|.""")
_BEFORE_A_PROGRAM = re.compile(r"\w+=|(env|export|exec|time|if|then|else|do|!|\{)$")


class Instrumentation:
    """Instruments one run. `origin` is the user's tree, if the check could read it by mistake."""

    def __init__(self, checkout: Checkout, ambient: Mapping[str, str], origin: Path | None) -> None:
        self._checkout = checkout
        self._hooks = checkout.scratch / "hooks"
        self._reports = checkout.scratch / "reports"
        self._reports.mkdir()
        shutil.copytree(_INJECTED, self._hooks, ignore=shutil.ignore_patterns("__*"))
        self.env = {"ARENA_CHECKOUT": str(checkout.inside), "ARENA_ORIGIN": str(origin or "")}
        bodies = dict(shim for runner in RUNNERS for shim in runner.shims)
        for interpreter in {runner.interpreter for runner in RUNNERS if runner.interpreter}:
            variables = interpreter.variables(self._write_entry(interpreter))
            bodies |= dict.fromkeys(interpreter.programs, shims.restoring(variables))
            for name, value in variables.items():
                self.env[name] = separator(name).join(filter(None, [value, ambient.get(name)]))
        search = ambient.get("PATH", os.defpath)
        which = partial(checkout.which, search=search)
        self.env["PATH"] = f"{shims.write(bodies, self._hooks, self._reports, which)}:{search}"
        # By the file system's own clock: what has changed after this, the check wrote.
        self.since = self._reports.stat().st_ctime_ns

    def _write_entry(self, interpreter: Interpreter) -> Path:
        entry = self._hooks / interpreter.entry
        code = [runner.startup for runner in RUNNERS if runner.interpreter is interpreter]
        entry.write_text("\n".join([*code, interpreter.install, ""]))
        return entry

    def adapt(self, command: str) -> str:
        """Keep the reporters on a PYTHONPATH that the command assigns. All else runs as written."""
        own, pieces, may_assign = shlex.quote(str(self._hooks)), [], True
        head, joint, document = command.partition("<<")
        for token in _TOKEN.findall(head):
            if may_assign and token.startswith("PYTHONPATH="):
                pieces.append(token.replace("=", f"={own}:", 1).removesuffix(":"))
                continue
            pieces.append(token)
            if token in ";&|(\n":
                may_assign = True
            elif token.strip("\\\n \t"):
                may_assign = may_assign and bool(_BEFORE_A_PROGRAM.match(token))
        return "".join(pieces) + joint + document

    def gather(self, log: Path, committed: Container[str]) -> Report:
        report = Report()
        output = Output(log, self._reports, self._checkout.path, committed, self.since)
        output.read_reports("jsonl", records.read, report)
        for runner in sorted(RUNNERS, key=lambda runner: runner.is_fallback):
            if not (runner.is_fallback and report.runners):
                runner.read(output, report)
        return report
