"""Converts a reviewer's input to JSON, and parses its findings."""

import re
from typing import Any, cast

from arena.agents.structured import as_text, objects
from arena.core.codec import dump
from arena.core.evidence import CheckRun
from arena.core.finding import RESERVED, Finding, Severity
from arena.core.protocols import Dossier
from arena.core.text import one_line, without_thoughts

_TITLES = ("title", "message", "description", "summary", "expected", "quote")
_SEVERITY = re.compile(r"""["']severity["']\s*:\s*["']\W*P[0-4]""", re.IGNORECASE)


def parse_findings(text: str) -> tuple[Finding, ...]:
    """Read a review, or raise ValueError with the cause.

    Several reviews in one text are joined, so that an empty example cannot hide the real one.
    """
    text = without_thoughts(text)
    reviews = [(value, end) for value, _, end in objects(text) if "findings" in value]
    rest = text[reviews[-1][1] :] if reviews else text
    if re.search(r'\{\s*"findings"\s*:', rest):
        raise ValueError("its JSON is cut off or malformed")
    if not reviews:
        said = f"it said: {one_line(text, 80)}" if text.strip() else "it was empty"
        raise ValueError(f'it holds no {{"findings": [...]}} object; {said}')
    found: list[Finding] = []
    for review, _ in reviews:
        if not isinstance(review["findings"], list):
            raise ValueError("its `findings` is not a list")
        found += [_finding(item, number) for number, item in enumerate(review["findings"], 1)]
    # A bracket that is closed too soon leaves the later findings behind the object.
    if _SEVERITY.search(rest if found else text):
        raise ValueError("a finding stands outside its `findings`, or in malformed JSON")
    return tuple(dict.fromkeys(found))


def _finding(item: object, number: int) -> Finding:
    if not isinstance(item, dict):
        raise ValueError(f"finding {number} is not an object")
    given = {name.lower(): as_text(value).strip() for name, value in item.items()}
    severity = re.fullmatch(r"\W*(P[0-4])\b(?!.*\bP\d).*", given.get("severity", "").upper())
    if not severity:
        said = one_line(given.get("severity", ""), 30)
        raise ValueError(f"finding {number} has the severity {said!r}, which is not P0 to P4")
    title = next((given[name] for name in _TITLES if given.get(name)), "")
    if not title:
        raise ValueError(f"finding {number} has no title")
    kind = one_line(given.get("kind", ""), 40).lower()
    line = re.match(r"L?([1-9][0-9]{0,8})\b", given.get("line", ""))
    return Finding(
        severity=cast(Severity, severity[1]),
        # A reviewer cannot speak in the program's name.
        kind="review" if kind in ("", *RESERVED) else kind,
        title=one_line(title, 400),
        file=given.get("file") or None,
        line=int(line[1]) if line else None,
        quote=given.get("quote") or None,
        expected=given.get("expected") or None,
        probe=given.get("probe") or None,
        basis=given.get("basis") or None,
    )


def dossier_json(dossier: Dossier) -> dict[str, Any]:
    """Build the JSON that a command reviewer reads on stdin."""
    return {
        "task": dossier.task.text,
        "diff": dossier.diff,
        "evidence": {
            "proof": dossier.proof,
            "changed": list(dossier.changed),
            "checks": [_check(run) for run in dossier.checks if not run.holdout],
            "tests": {name: list(ids) for name, ids in dump(dossier.tests).items()},
            "notes": list(dossier.notes),
            "pictures": [dump(picture) for picture in dossier.pictures],
            "materials": [dump(material) for material in dossier.task.materials],
            "requirements": [dump(row) for row in dossier.requirements],
            "earlier": [dump(finding) for finding in dossier.earlier],
        },
        "checklist": list(dossier.checklist),
    }


def _check(run: CheckRun) -> dict[str, Any]:
    return {
        "command": run.command,
        "passed": run.passed,
        "exit_code": run.exit_code,
        "timed_out": run.timed_out,
        "failing": list(run.failing),
        "output": run.output,
        "measurements": run.measurements,
    }
