"""Small scripts that stand first on PATH, so that a runner is heard behind make or npm too."""

import shlex
import shutil
from pathlib import Path

# A version manager may hand the call back by searching PATH again, in the same process.
_HEAD = """#!/bin/sh
real={real} hooks={hooks} reports={reports}
if [ "$ARENA_SHIM" = "$$ $0" ]; then
  PATH="${{PATH%%"$hooks/bin:"*}}${{PATH#*"$hooks/bin:"}}"
  exec "${{0##*/}}" "$@"
fi
export ARENA_SHIM="$$ $0"
"""
# A recipe that sets PYTHONPATH or NODE_OPTIONS would otherwise lose the reporters.
_PYTHON = """case ":$PYTHONPATH:" in
  *":$hooks:"*) ;;
  *) export PYTHONPATH="$hooks${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
exec "$real" "$@"
"""
_NODE = """case "$NODE_OPTIONS" in
  *_arena_node*) ;;
  *) export NODE_OPTIONS="--require \\"$hooks/_arena_node.cjs\\" $NODE_OPTIONS" ;;
esac
exec "$real" "$@"
"""
_RECORD = """[ -n "$heard" ] || exec "$real" "$@"
export ARENA_REPORTING=1
file="$reports/$$.${0##*/}"
{ "$real" "$@" 2>&1; echo $? > "$file.status"; } | tee "$file"
read -r status < "$file.status"
exit "$status"
"""
_GO = """heard=
if [ "$1" = test ] && [ -z "$ARENA_REPORTING" ]; then
  case " $* " in
    *" -c "* | *" -list"* | *" -C "*) ;;
    *) heard=1; shift; set -- test -v -count=1 "$@" ;;
  esac
fi
"""
# Quiet output names no test, and one failing target would hide the others.
_CARGO = """heard=
words=
for word; do
  case "$word" in
    --no-run | --list) words=other ;;
    -* | +*) ;;
    *) words="${words:-$word}" ;;
  esac
done
if [ -z "$ARENA_REPORTING" ] && { [ "$words" = test ] || [ "$words" = t ]; }; then
  for word; do
    shift
    case "$heard$word" in
      *--quiet | -q | 1-q | 1--no-fail-fast) ;;
      test | t) heard=1; set -- "$@" test --no-fail-fast ;;
      *) set -- "$@" "$word" ;;
    esac
  done
  export CARGO_TERM_QUIET=false
fi
"""
_BODIES = {
    "python": _PYTHON,
    "python3": _PYTHON,
    "pytest": _PYTHON,
    "node": _NODE,
    "go": _GO + _RECORD,
    "cargo": _CARGO + _RECORD,
}


def write(hooks: Path, reports: Path, search: str) -> Path:
    """Only programs that exist get one, so that a missing one is still missing."""
    folder = hooks / "bin"
    folder.mkdir()
    for name, body in _BODIES.items():
        real = shutil.which(name, path=search)
        if real and real.startswith("/"):
            places = {"real": real, "hooks": hooks, "reports": reports}
            head = _HEAD.format(**{key: shlex.quote(str(path)) for key, path in places.items()})
            (folder / name).write_text(head + body, errors="surrogateescape")
            (folder / name).chmod(0o755)
    return folder
