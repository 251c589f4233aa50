"""Reads the JUnit XML files that a check wrote."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from arena.checks.runners.report import Failure, Names, Report
from arena.checks.runners.runner import Output, Runner
from arena.core.evidence import Outcome
from arena.core.text import one_line
from arena.formats.encoding import decode

MAX_BYTES = 100_000_000
_PASSED_OVER = (".git", "node_modules", ".venv")
_FAULTS = ("failure", "error")
_RETRIES = ("flakyFailure", "flakyError")
# Reports are often printed and not serialised. Only these elements are taken for markup.
_ELEMENTS = "|".join(("testsuites?", "testcase", "skipped", *_FAULTS, *_RETRIES))
_MARKUP = re.compile(
    rf"""(?sx) <!--.*?(?:-->|\Z) | <!\[CDATA\[.*?(?:\]\]>|\Z) | </(?:{_ELEMENTS})\s*>
    | <(?:{_ELEMENTS}) (?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'))* \s*/?>"""
)
_OPENING = re.compile(rf"<(?=(?:{_ELEMENTS})\s+[\w:.-]+\s*=)")
_OTHER_TAG = re.compile(r"</?(?:system-out|system-err|stackTrace)>")
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#0*(?:9|10|13)|#x0*[9aAdD]);)")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class JUnit(Runner):
    is_fallback = True

    def read(self, output: Output, report: Report) -> None:
        read(map(_head, _written(output)), report)


def _written(output: Output) -> Iterator[Path]:
    """Find the XML files that the check wrote. One that was there before says nothing."""
    for parent, folders, names in os.walk(output.checkout):
        folders[:] = sorted(name for name in folders if name not in _PASSED_OVER)
        for file in (Path(parent, name) for name in sorted(names) if name.endswith(".xml")):
            if file.is_symlink() or not file.is_file():
                continue
            # The clock is coarse, so a new file may bear the very time at which the check began.
            is_new = file.relative_to(output.checkout).as_posix() not in output.committed
            if file.stat().st_ctime_ns + is_new > output.since:
                yield file


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def read(documents: Iterable[bytes], report: Report) -> None:
    names = Names()
    for data in documents:
        if not re.search(rb"<testsuites?[\s>/]", data.replace(b"\0", b"")):
            continue
        root = _parse(data) if len(data) <= MAX_BYTES else None
        if root is None:
            report.runners.add("junit")
            report.unfinished = True
        elif any(part.tag in ("testsuite", "testsuites") for part in root.iter()):
            report.runners.add("junit")
            for name, outcome, failure in _without_retries(_results(root)):
                report.add(names.distinct(one_line(name, 500)), outcome, failure)


def _parse(data: bytes) -> Element | None:
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError):
        try:
            root = ElementTree.fromstring(_repaired(decode(data)))
        except ElementTree.ParseError:
            return None
        # The repair may have turned the report's only tag into text.
        return root if len(root) else None
    for part in root.iter():
        part.tag = part.tag.rpartition("}")[2]
    return root


def _repaired(text: str) -> str:
    """Escape all but a report's own tags. Those must still balance, so a cut report is refused."""
    pieces, end = [], 0
    text = _CONTROL.sub("", text)
    for markup in _MARKUP.finditer(text):
        pieces.append(_as_text(text[end : markup.start()]))
        tag, end = markup[0], markup.end()
        if not tag.startswith("<!"):
            tag = "<" + _escaped(re.sub(r"\s[\w.-]+:(?=[\w.-]+\s*=\s*[\"'])", " _", tag[1:]))
        pieces.append("" if tag.startswith("<!--") and tag.endswith("-->") else tag)
    return f"<report>{''.join(pieces)}{_as_text(text[end:])}</report>"


def _as_text(text: str) -> str:
    # A tag of the report that is beyond repair stays a tag, so the parser refuses it.
    parts = _OPENING.split(_OTHER_TAG.sub("", text))
    return "<".join(_escaped(part).replace(">", "&gt;") for part in parts)


def _escaped(text: str) -> str:
    return _BARE_AMPERSAND.sub("&amp;", text).replace("<", "&lt;")


_Result = tuple[str, Outcome, Failure | None]


def _results(root: Element) -> Iterator[tuple[object, _Result]]:
    """Give each result, with what tells its test from a namesake."""
    for suite in root.iter():
        for case in suite.findall("testcase"):
            group = case.get("classname") or suite.get("name")
            name = "::".join(filter(None, [group, case.get("name") or "test"]))
            failure = _failure(case)
            is_off = case.get("status") in ("notrun", "disabled")
            outcome: Outcome = "skipped" if is_off or case.find("skipped") is not None else "passed"
            identity = (suite.get("name"), name, case.get("file"), case.get("line"))
            yield identity, (name, "failed" if failure else outcome, failure)
        if suite.tag in ("testsuite", "testsuites") and (failure := _suite_failure(suite)):
            yield suite, (suite.get("name") or "(suite)", "failed", failure)


def _without_retries(results: Iterable[tuple[object, _Result]]) -> Iterator[_Result]:
    """Drop what repeats a failed test. The failure stands, since a pass may be a namesake's."""
    failed = set()
    for identity, result in results:
        if identity not in failed:
            yield result
        if result[1] == "failed":
            failed.add(identity)


def _failure(element: Element) -> Failure | None:
    faults = (part for part in element if part.tag in _FAULTS)
    return next((Failure(one_line(f.get("message") or f.text or "")) for f in faults), None)


def _suite_failure(suite: Element) -> Failure | None:
    """Find a fault outside the tests, such as in set-up. Some reports only count it."""
    is_counted = any(re.fullmatch(r"0*[1-9]\d*", suite.get(f"{fault}s", "")) for fault in _FAULTS)
    is_told = any(part.tag in (*_FAULTS, *_RETRIES) for part in suite.iter())
    if is_counted and not is_told and suite.find("testsuite") is None:
        return Failure("The report counts a failure that it does not list")
    return _failure(suite)
