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
from arena.checks.runners.report import Report, Selection
from arena.checks.runners.runner import Output
from arena.workspace.checkout import Checkout

_INJECTED = Path(__file__).parent / "inject"
# A word of the shell with its quotes, or any other character.
_TOKEN = re.compile(r"""(?s)\\\n|(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s;&|()'"\\])+|.""")
_BEFORE_A_PROGRAM = re.compile(r"\w+=|(env|export|exec|time|if|then|else|do|!|\{)$")
_PYTHON_BY_PATH = re.compile(r"/(python[\d.]*|py\.?test|coverage|activate)(?![\w./-])")
_READS_THE_PATH = re.compile(r"\s\"?\$\{?PYTHONPATH")
# A virtual environment in the checkout loads the reporters whatever PYTHONPATH says, also where a
# recipe names its Python by path. One that is reached through a link is the user's, and is spared.
_PRELUDE = """(for folder in "$ARENA_CHECKOUT"/{{.,}}[!.]*/lib/python3*/site-packages; do
  [ "$(cd -P "$folder" && pwd)" = "$folder" ] && [ ! -L "$folder/_arena.pth" ] &&
    echo {line} > "$folder/_arena.pth"
done) 2>/dev/null
true
"""
_PTH = "import os, sys; os.environ.get('ARENA_CHECKOUT') and sys.path.insert(0, {hooks!a})"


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

    def select(self, selection: Selection) -> None:
        lines = "\n".join([selection.mode, *selection.tests])
        (self._hooks / "selection").write_text(lines, encoding="utf-8", errors="replace")

    def adapt(self, command: str) -> str:
        """Leave the command as it is written, wherever the reporters load without help."""
        if _PYTHON_BY_PATH.search(command) and not _READS_THE_PATH.search(command):
            command = self._with_reporters(command)
        prelude = self._hooks / "prelude.sh"
        line = shlex.quote(_PTH.format(hooks=str(self._hooks)))
        prelude.write_text(_PRELUDE.format(line=line))
        return f". {shlex.quote(str(prelude))} ; {command}"

    def _with_reporters(self, command: str) -> str:
        """Keep them on a PYTHONPATH that the command assigns for a Python which has no shim."""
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
