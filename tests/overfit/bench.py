"""Lay a change over a project and inspect it, in the real sandbox."""

import tomllib
from pathlib import Path

from arena.checks.tampering import inspection
from arena.core.evidence import CheckRun
from arena.core.finding import SUSPICION
from arena.core.task import Task
from arena.languages.paths import is_test

BOOKS = {
    path.stem: tomllib.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).with_name("cases").glob("*.toml"))
}
# A case rewrites one function of a book, so these run each assertion and go on past its failure.
CHECKS = {
    ".py": """python -S - <<'END'
import ast, contextlib, glob, runpy
names = runpy.run_path({source!r})
for path in glob.glob("**/test_*.py", recursive=True):
    for step in ast.walk(ast.parse(open(path).read())):
        if isinstance(step, (ast.Assert, ast.Assign)):
            with contextlib.suppress(Exception):
                exec(ast.unparse(step), names)
END""",
    ".js": """node - <<'END'
const fs = require("fs"), assert = require("assert");
const steps = fs.readFileSync({tests!r}, "utf8").match(/assert\\..*?\\);/g);
const tried = steps.map((step) => `try {{ ${{step}} }} catch {{}}`).join("");
const code = `with (exports) {{ ${{fs.readFileSync({source!r}, "utf8")}} ${{tried}} }}`;
new Function("exports", "require", "assert", code)({{}}, require, assert);
END""",
}


def laid(workspace, tree, files):
    edits = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
    return workspace.store.compose(tree, edits)


def inspect(workspace, files, change, task, source=""):
    """Give the findings and the notes."""
    base = laid(workspace, workspace.store.empty, files)
    tree = laid(workspace, base, change)
    source = source or next(path for path, text in change.items() if text is not None)
    tests = next((path for path in files if is_test(path)), "")
    check = CHECKS.get(Path(source).suffix, "true").format(source=source, tests=tests)
    run = CheckRun(command=check, tree=tree, passed=True, exit_code=0)
    found, notes = inspection.inspect(workspace, base, tree, Task.of(task), is_test, [run], None)
    return [finding for finding in found if finding.kind != SUSPICION], notes


def play(workspace, book, case):
    """A case is the source's new text, or a table with `code`, and perhaps `task` and `also`."""
    case = {"code": case} if isinstance(case, str) else case
    change = {book["source"]: case["code"], **case.get("also", {})}
    return inspect(workspace, book["files"], change, case.get("task", book["task"]))
