"""Running a document's code blocks in the sandbox."""

import json
import re
import shlex
from collections.abc import Iterator

from arena.checks.builtin.prose.document import Example
from arena.checks.builtin.report import Report
from arena.checks.context import Context
from arena.core.text import excerpt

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


def run_examples(path: str, examples: list[Example], context: Context, report: Report) -> int:
    """How many blocks there were to run. A block may use what those before it defined."""
    chosen: dict[str, list[Example]] = {}
    for example in examples:
        language = _LANGUAGES.get(re.split(r"[\s,{]", example.info.lower())[0])
        if language and not re.search(_SKIPPED, example.info):
            chosen.setdefault(language, []).append(example)
    if not chosen:
        return 0
    with context.workspace.checkout(context.tree) as checkout:
        for language, blocks in chosen.items():
            for command, stdin, first in _commands(language, path, blocks):
                done = checkout.run(command, timeout=report.time_left, stdin=stdin, log=report.log)
                if done.timed_out:
                    report.time_out()
                elif not done.ok:
                    _blame(path, blocks, first, report)
    return sum(map(len, chosen.values()))


def _commands(
    language: str, path: str, blocks: list[Example]
) -> Iterator[tuple[str, bytes, Example]]:
    if language == "python":
        job = json.dumps([path, _MARK, [[block.line, block.code] for block in blocks]])
        python = '"$(command -v python || command -v python3)"'
        yield f"{python} -X utf8 -c {shlex.quote(_PYTHON)}", job.encode(), blocks[0]
    elif language == "sh":
        script = "".join(f"echo '{_MARK}{b.line}'\n{_typed(b.code)}\n" for b in blocks)
        # Read whole before it starts, so that no command takes the rest for its input.
        yield 'bash -e -o pipefail -c "$(cat)"', script.encode(), blocks[0]
    else:
        # Examples declare the same constant again and again, so each runs alone.
        for block in blocks:
            is_module = re.search(r"(?m)^(import[\s{]|export |(const .*)?await )", block.code)
            kind = "module" if is_module else "commonjs"
            yield f"node --input-type={kind}", block.code.encode(), block


def _typed(code: str) -> str:
    """Of a transcript with `$` prompts, only what was typed."""
    commands = re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)", code)
    return "\n".join(commands) if commands else code


def _blame(path: str, blocks: list[Example], first: Example, report: Report) -> None:
    output = report.log.read_bytes().decode(errors="replace")
    head, _, said = output.rpartition(_MARK)
    reached = said.partition("\n")[0] if head or output.startswith(_MARK) else ""
    block = next((block for block in blocks if str(block.line) == reached), first)
    said = said.removeprefix(reached).strip()
    errors = re.findall(r"(?m)^\w*Error\b.*", said) or said.split("\n")
    report.fault(
        report.say(f"The code block fails: {errors[-1]}", f"代码块运行失败：{errors[-1]}"),
        f"example {block.code}",
        file=path,
        line=block.line,
        quote=block.code.strip().partition("\n")[0],
    )
    report.note(excerpt(said, 1200))
