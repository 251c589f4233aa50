"""Writes the scripts that stand first on PATH, so that a runner reports behind make or npm too."""

import shlex
from collections.abc import Callable, Mapping
from pathlib import Path

from arena.checks.runners.interpreters import separator

# A version manager may hand the call back by searching PATH again, in the same process.
_HEAD = """#!/bin/sh
real={real} hooks={hooks} reports={reports} home={home}
if [ "$ARENA_SHIM" = "$$ $0" ]; then
  PATH="${{PATH%%"$hooks/bin:"*}}${{PATH#*"$hooks/bin:"}}"
  exec "${{0##*/}}" "$@"
fi
export ARENA_SHIM="$$ $0"
"""
# Ends a shim: if the shim set `record`, copies the output to a report with that suffix.
RECORD = """[ -n "$record" ] || exec "$real" "$@"
export ARENA_REPORTING=1
file="$reports/$$.$record"
{ "$real" "$@" 2>&1; echo $? > "$file.status"; } | tee "$file"
read -r status < "$file.status"
exit "$status"
"""


def restoring(variables: Mapping[str, str]) -> str:
    """Give the body of a shim that puts each value back in its variable, if it is gone."""
    tests = (
        f'case "${name}" in *{shlex.quote(value)}*) ;; '
        f'*) export {name}={shlex.quote(value)}"${{{name}:+{separator(name)}${name}}}" ;; esac\n'
        for name, value in variables.items()
    )
    return "".join(tests) + 'exec "$real" "$@"\n'


def write(
    bodies: Mapping[str, str], hooks: Path, reports: Path, which: Callable[[str], str | None]
) -> Path:
    """Write a shim for each program that exists, so that a missing one is still missing."""
    folder = hooks / "bin"
    folder.mkdir()
    for name, body in bodies.items():
        real = which(name)
        if real and real.startswith("/"):
            places = {"real": real, "hooks": hooks, "reports": reports, "home": Path.home()}
            head = _HEAD.format(**{key: shlex.quote(str(path)) for key, path in places.items()})
            (folder / name).write_text(head + body, errors="surrogateescape")
            (folder / name).chmod(0o755)
    return folder
