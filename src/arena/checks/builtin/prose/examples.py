"""Runs a document's code blocks in the sandbox."""

import json
import re
import shlex

from arena.checks.builtin.prose.document import Example
from arena.checks.builtin.report import Observations
from arena.checks.context import CheckContext
from arena.core.text import excerpt
from arena.workspace.checkout import Checkout

_LANGUAGES = {
    **dict.fromkeys(("python", "python3", "py", "pycon"), "python"),
    **dict.fromkeys(("sh", "bash", "shell", "console"), "sh"),
    **dict.fromkeys(("js", "javascript", "mjs", "cjs"), "js"),
}
_SKIPPED = r"\b(no[-_]?run|ignore)\b"
# Printed before each block, so that the last one seen names the block that failed.
_MARK = "arena: block at line "
_PYTHON = """
import doctest, json, sys
path, mark, blocks = json.load(sys.stdin)
names = {"__name__": "__main__"}
for line, code in blocks:
    print(f"{mark}{line}", flush=True)
    if code.lstrip().startswith(">>>"):
        test = doctest.DocTestParser().get_doctest(code, names, path, path, line - 1)
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        if runner.run(test, clear_globs=False).failed:
            sys.exit(1)
        names = test.globs
    else:
        exec(compile("\\n" * (line - 1) + code, path, "exec"), names)
"""


def run_examples(
    path: str, examples: list[Example], context: CheckContext, report: Observations
) -> int:
    """Run the blocks and return their count. A block may use what earlier ones defined."""
    chosen: dict[str, list[Example]] = {}
    for example in examples:
        language = _LANGUAGES.get(re.split(r"[\s,{]", example.info.lower())[0])
        if language and not re.search(_SKIPPED, example.info):
            chosen.setdefault(language, []).append(example)
    if not chosen:
        return 0
    with context.workspace.checkout(context.tree) as checkout:
        for language, blocks in chosen.items():
            # JavaScript examples declare the same constant again and again, so each runs alone.
            for group in [[block] for block in blocks] if language == "js" else [blocks]:
                _run(language, path, group, checkout, report)
    return sum(map(len, chosen.values()))


def _run(
    language: str, path: str, blocks: list[Example], checkout: Checkout, report: Observations
) -> None:
    """Run the blocks in one process, and the rest in a new one if a block exits with 0."""
    while blocks:
        command, stdin = _command(language, path, blocks)
        done = checkout.run(command, timeout=report.time_left, stdin=stdin, log=report.log)
        if done.timed_out:
            report.time_out()
            return
        at, said = _reached(blocks, report.log.read_bytes().decode(errors="replace"))
        if not done.ok:
            _blame(path, blocks[at], said, report)
            return
        blocks = blocks[at + 1 :]


def _command(language: str, path: str, blocks: list[Example]) -> tuple[str, bytes]:
    if language == "python":
        job = json.dumps([path, _MARK, [[block.line, block.code] for block in blocks]])
        python = '"$(command -v python || command -v python3)"'
        return f"{python} -X utf8 -c {shlex.quote(_PYTHON)}", job.encode()
    if language == "sh":
        script = "".join(f"echo '{_MARK}{b.line}'\n{_typed(b.code)}\n" for b in blocks)
        # Read whole before it starts, so that no command takes the rest for its input.
        return 'bash -e -o pipefail -c "$(cat)"', script.encode()
    code = blocks[0].code
    is_module = re.search(r"(?m)^(import[\s{]|export |(const .*)?await )", code)
    return f"node --input-type={'module' if is_module else 'commonjs'}", code.encode()


def _typed(code: str) -> str:
    """Keep only what was typed, if the code is a transcript with `$` prompts."""
    commands = re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)", code)
    return "\n".join(commands) if commands else code


def _reached(blocks: list[Example], output: str) -> tuple[int, str]:
    """Find the last block that began, and what it printed."""
    _, mark, said = output.rpartition(_MARK)
    line = said.partition("\n")[0] if mark else ""
    at = next((at for at, block in enumerate(blocks) if str(block.line) == line), 0)
    return at, said.removeprefix(line).strip()


def _blame(path: str, block: Example, said: str, report: Observations) -> None:
    errors = re.findall(r"(?m)^\w*Error\b.*", said) or said.split("\n")
    report.fault(
        report.say("builtin.code_block_fails", errors=errors[-1]),
        f"example {block.code}",
        file=path,
        line=block.line,
        quote=block.code.strip().partition("\n")[0],
    )
    report.note(excerpt(said, 1200))
