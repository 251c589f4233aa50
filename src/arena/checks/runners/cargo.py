"""Reads what `cargo test` prints."""

import re
from collections.abc import Iterable

from arena.checks.runners.report import Failure, Names, Report
from arena.checks.runners.runner import Output, Runner
from arena.checks.runners.shims import RECORD
from arena.core.evidence import Outcome
from arena.core.text import one_line, printable

_TARGET = re.compile(r" +(?:Running (?:unittests )?(\S+)|Doc-tests \S+)")
_TEST = re.compile(r"test (.+?) \.\.\. ?(.*)")
_PANIC = re.compile(r"thread '(.+?)'(?: \(\d+\))? panicked at ")
_KEYS = ("test", "profile.test", "package.autotests", "lib.test", "lib.doctest", "lib.harness")
# Quiet output names no test, and one failing target would hide the others.
_SHIM = """record=
words=
for word; do
  case "$word" in
    --no-run | --list) words=other ;;
    -* | +*) ;;
    run | r) [ "$words" = nextest ] && record=nextest; words="${words:-$word}" ;;
    *) words="${words:-$word}" ;;
  esac
done
if [ -z "$ARENA_REPORTING" ] && { [ "$words" = test ] || [ "$words" = t ]; }; then
  for word; do
    shift
    case "$record$word" in
      *--quiet | -q | cargo-q | cargo--no-fail-fast) ;;
      test | t) record=cargo; set -- "$@" test --no-fail-fast ;;
      *) set -- "$@" "$word" ;;
    esac
  done
  export CARGO_TERM_QUIET=false
elif [ -z "$ARENA_REPORTING" ] && [ "$words $record" = "nextest nextest" ]; then
  export NEXTEST_STATUS_LEVEL=skip NEXTEST_FINAL_STATUS_LEVEL=skip
  case " $* " in
    *fail-fast* | *" --max-fail"* | *" --ff "* | *" --nff "* | *" -- "*) ;;
    *) set -- "$@" --no-fail-fast ;;
  esac
else
  record=
fi
"""


class Cargo(Runner):
    shims = (("cargo", _SHIM + RECORD),)
    settings = r"\.cargo/config(\.toml)?|\.?nextest\.toml"
    sections = tuple(("Cargo.toml", key) for key in _KEYS)

    def read(self, output: Output, report: Report) -> None:
        output.read_reports("cargo", read, report)


class _Target:
    """Collects one test program's results, which count only once its summary has come."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.tests: dict[str, Outcome] = {}
        self.said: dict[str, str] = {}
        self.has_begun = self.has_ended = self._lists_failures = False
        self._panicked = ""

    def feed(self, line: str) -> None:
        if self._panicked:
            self.said.setdefault(self._panicked, one_line(line))
        panic = _PANIC.search(line)
        self._panicked = panic[1] if panic else ""
        if re.fullmatch(r"running \d+ tests?", line):
            self.has_begun, self.has_ended = True, False
        elif line.startswith("test result: "):
            self.has_ended = True
        elif test := _TEST.fullmatch(line):
            # Under --nocapture the outcome may be lines away, but failures are listed again.
            name = test[1].removesuffix(" - should panic")
            outcome: Outcome = "skipped" if test[2].startswith("ignored") else "passed"
            self.tests[name] = "failed" if test[2] == "FAILED" else outcome
        elif line in ("successes:", "failures:"):
            self._lists_failures = line == "failures:"
        elif self._lists_failures and line.startswith("    ") and line[4:] in self.tests:
            self.tests[line[4:]] = "failed"

    def close(self, names: Names, report: Report) -> None:
        if self.has_begun and not self.has_ended:
            report.add(self.name or "doc-tests", "failed", Failure("It ended before its summary"))
            report.unfinished = True
            return
        for test in sorted(self.tests, key=_by_line):
            # A documentation test is named by its line, which any edit moves.
            name = re.sub(r" ?\(line \d+\)", "", test).replace(" - ", "::doc ", 1)
            name = names.distinct(f"{self.name}::{name}" if self.name else name)
            report.add(name, self.tests[test], Failure(self.said.get(test, "")))


def read(lines: Iterable[str], report: Report) -> None:
    report.runners.add("cargo")
    names, target = Names(), _Target("")
    for line in map(printable, lines):
        if header := _TARGET.match(line):
            target.close(names, report)
            target = _Target(header[1] or "")
        else:
            target.feed(line)
    target.close(names, report)


def _by_line(test: str) -> int:
    line = re.search(r"\(line (\d{1,9})\)", test)
    return int(line[1]) if line else 0
