"""Snapshots of what a release's manual showed, and of the records that it stored.

In a file of `snapshots/`, each indented line is a fact about its heading. Arena may offer more
than a snapshot holds, so an addition needs no edit. Take them anew when a version is released:
python -m tests.surface.snapshot
"""

import re
from pathlib import Path

from tests.conftest import clear_providers
from tests.docs.manual import code_words
from tests.surface import command_line, python_api, records, tour, written

SNAPSHOTS = Path(__file__).parent / "snapshots"
SURFACES = {
    "python": python_api.promises,
    "commands": command_line.promises,
    "settings": written.promises,
    "json": tour.outputs,
    "http": lambda: tour.take().routes,
    "mcp": lambda: tour.take().tools,
    "action": written.action,
    "records": records.promises,
}


def read(name):
    sections = {}
    for line in (SNAPSHOTS / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith(" "):
            lines = sections[line] = set()
        elif line:
            lines.add(line.strip())
    return sections


def broken(then, now):
    """List the headings and lines of the snapshot `then` that no longer hold."""
    gone = [heading for heading in then if heading not in now]
    kept = ((heading, line) for heading in then if heading in now for line in then[heading])
    return gone + sorted(f"{head}: {line}" for head, line in kept if not _holds(line, now[head]))


def _holds(line, lines):
    subject, is_requirement, names = line.partition("requires: ")
    if is_requirement:
        # To require less breaks nobody.
        allowed, start = {"nothing", *names.split(", ")}, subject + is_requirement
        required = (one.removeprefix(start) for one in lines if one.startswith(start))
        return any(set(one.split(", ")) <= allowed for one in required)
    return line in lines


def _shown(lines):
    """Keep the JSON fields that the manual names, each with its type where that is known."""
    paths = {line: line.partition(":")[0].removesuffix(" requires") for line in lines}
    typed = {path for line, path in paths.items() if line != path}
    named = (line for line in lines if set(re.findall(r"[\w-]+", paths[line])) <= code_words())
    return set(named) - typed


def write(name):
    sections = SURFACES[name]()
    if name == "json":
        shown = {heading: _shown(lines) for heading, lines in sections.items()}
        sections = {heading: lines for heading, lines in shown.items() if lines}
    texts = ("\n    ".join([heading, *sorted(sections[heading])]) for heading in sorted(sections))
    (SNAPSHOTS / f"{name}.txt").write_text("\n\n".join(texts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    clear_providers()
    for surface in SURFACES:
        write(surface)
