"""Runs commands one after another in the sandbox, as a reader would type them in one terminal."""

import re
import secrets
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from arena.workspace.checkout import Checkout

# Each command has a shell of its own, so that one which exits or hangs does not end the rest.
# Its variables and folder pass to the next. One that outlasts the limit, as a server does, is
# left running for the commands that follow.
_SCRIPT = r"""
work=$(mktemp -d); : > "$work/state"
step() {
  bash -c '. "$0" 2>/dev/null; eval "$1"; status=$?
    { export -p; printf "cd %q\n" "$PWD"; } > "$0"; exit $status' "$work/state" "$2" \
    </dev/null >"$work/$1" 2>&1 &
  local pid=$! began=$SECONDS status=running
  while kill -0 $pid 2>/dev/null && (( SECONDS - began < limit )); do sleep 0.05; done
  kill -0 $pid 2>/dev/null || { wait $pid; status=$?; }
  printf '\n%s %s %s\n' "$mark" "$1" $status; tail -c 500 "$work/$1"
}
"""


@dataclass(frozen=True)
class Ran:
    # None if it had not ended within the limit.
    status: int | None
    output: str = ""


def run_in_turn(
    checkout: Checkout, folder: str, commands: Sequence[str], each: int, most: float
) -> list[Ran]:
    """Run them from `folder`, giving each `each` seconds and all of them `most`."""
    mark = secrets.token_hex(8)
    steps = (f"step {number} {shlex.quote(command)}" for number, command in enumerate(commands))
    start = f"mark={mark} limit={each}; cd {shlex.quote(str(checkout.inside / folder))} || exit"
    script = "\n".join((start, _SCRIPT, *steps))
    said = checkout.run('bash -c "$(cat)"', timeout=most, stdin=script.encode()).output
    parts = re.split(rf"(?m)^{mark} (\d+) (\d+|running)\n", said)[1:]
    ran = {
        int(number): Ran(int(status) if status.isdigit() else None, output.strip())
        for number, status, output in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    }
    return [ran.get(number, Ran(None)) for number in range(len(commands))]
