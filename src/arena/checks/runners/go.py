"""Reads what `go test -v` or `go test -json` prints."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from arena.checks.runners.report import Failure, Report
from arena.checks.runners.runner import Output, Runner
from arena.checks.runners.shims import RECORD
from arena.core.evidence import Outcome
from arena.core.text import one_line

_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_START = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_PACKAGE = re.compile(r"(ok|FAIL) *\t(\S+)")
_COMPLAINT = re.compile(r"\s*\S+\.go:\d+(:\d+)?: |panic: ")
# A check with a home of its own would compile the standard library on every run. Links to the
# entries of the user's cache spare that, and new entries are written beside them.
_SHIM = """cache="$HOME/.cache/go-build"
if [ ! -e "$cache" ] && [ -d "$home/.cache/go-build" ]; then
  { mkdir -p "$cache" && cp -Rs "$home/.cache/go-build"/?? "$cache"; } 2>/dev/null
fi
record=
if [ "$1" = test ] && [ -z "$ARENA_REPORTING" ]; then
  case " $* " in
    *" -c "* | *" -list"* | *" -C "*) ;;
    *) record=go; shift; set -- test -v -count=1 "$@" ;;
  esac
fi
"""


class Go(Runner):
    shims = (("go", _SHIM + RECORD),)

    def read(self, output: Output, report: Report) -> None:
        output.read_reports("go", read, report)


class _Event(msgspec.Struct, rename="pascal"):
    package: str = ""
    output: str = ""


def read(lines: Iterable[str], report: Report) -> None:
    report.runners.add("go")
    results: dict[str, Outcome | None] = {}
    said: dict[str, str] = {}
    current = ""
    for line in _as_text(lines):
        if start := _START.match(line):
            current = start[1]
            results.setdefault(current, None)
        elif result := _RESULT.search(line):
            if results.get(result[2]) != "failed":
                results[result[2]] = _OUTCOMES[result[1]]
        elif end := _PACKAGE.match(line):
            _close(end[2], end[1] == "ok", results, said, report)
            results, said, current = {}, {}, ""
        elif _COMPLAINT.match(line):
            said.setdefault("" if line.startswith("panic") else current, one_line(line))
    report.unfinished |= bool(results)


def _close(
    package: str, is_ok: bool, results: dict[str, Outcome | None], said: dict[str, str], to: Report
) -> None:
    for test, outcome in results.items():
        to.add(f"{package}::{test}", outcome or "failed", Failure(said.get(test, said.get("", ""))))
    has_culprit = any(outcome in ("failed", None) for outcome in results.values())
    # It did not build, or a panic kept the rest of its tests from running.
    if not is_ok and (not has_culprit or said.get("", "").startswith("panic")):
        to.add(package, "failed", Failure(said.get("", "")))


def _as_text(lines: Iterable[str]) -> Iterator[str]:
    """Turn JSON events, which mix the packages, into plain output, which keeps them apart."""
    outputs: dict[str, list[str]] = defaultdict(list)
    decoder = msgspec.json.Decoder(_Event)
    for line in lines:
        if not line.startswith(('{"Time"', '{"ImportPath"', '{"Action"')):
            yield line
            continue
        try:
            event = decoder.decode(line)
        except (msgspec.DecodeError, UnicodeError):
            continue
        outputs[event.package].append(event.output)
    for parts in outputs.values():
        yield from "".join(parts).split("\n")
