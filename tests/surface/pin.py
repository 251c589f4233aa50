"""Pin what has been added to the public surface: python -m tests.surface.pin

It never takes a line away. In a pinned file, each indented line is a promise about its heading.
"""

from pathlib import Path

from tests.conftest import clear_providers
from tests.surface import command_line, python_api, records, tour, written

PINNED = Path(__file__).parent / "pinned"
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


def offered(name):
    """Pairs of a heading and a line. The empty line stands for the heading itself."""
    return {(head, line) for head, lines in SURFACES[name]().items() for line in ("", *lines)}


def pinned(name):
    found, heading = set(), None
    for line in (PINNED / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith(" "):
            found.add((heading, line.strip()))
        elif line:
            found.add((heading := line, ""))
    return found


def pin(name):
    promises = sorted(pinned(name) | offered(name))
    lines = (f"    {line}" if line else f"\n{heading}" for heading, line in promises)
    (PINNED / f"{name}.txt").write_text("\n".join(lines).lstrip() + "\n", encoding="utf-8")


if __name__ == "__main__":
    clear_providers()
    for surface in SURFACES:
        pin(surface)
