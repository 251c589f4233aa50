"""Writes a trace as a record in the Open Source Vulnerability format, osv.dev's."""

import re
from datetime import UTC, datetime
from typing import Any

from arena.core.text import one_line
from arena.trace import messages
from arena.trace.cwe import NO_SIGNAL
from arena.trace.records import Trace
from arena.trace.repository import Repository, readable
from arena.trace.versions.ancestry import named_commits
from arena.trace.versions.states import ALL_REFS, States

_SCHEMA_VERSION = "1.7.5"
_LONGEST_SUMMARY = 120


def record(repo: Repository, found: Trace) -> dict[str, Any]:
    tags = named_commits(repo, "refs/tags")
    tips = [commit for prefix in ALL_REFS for commit in named_commits(repo, prefix).values()]
    states = States(repo, found, tips)
    judged = {readable(name): states.of(commit)[0] for name, commit in tags.items()}
    (fix,) = repo.headers([found.fix])
    ranges = [{"type": "GIT", "repo": _address(repo), "events": _events(found, states)}]
    versions = [name for name, state in judged.items() if state == "affected"]
    return {
        "schema_version": _SCHEMA_VERSION,
        # `x_` marks an id that no database has given out.
        "id": f"x_ARENA-{found.fix[:12]}",
        "modified": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "summary": one_line(found.subject, _LONGEST_SUMMARY),
        "details": messages.without_trailers(fix.message),
        "affected": [{"ranges": ranges, "versions": versions}],
        "database_specific": {
            "cwe_ids": [one.id for one in found.cwe[:1] if NO_SIGNAL not in one.why],
            "origin_confidence": found.introduced[0].confidence if found.introduced else 0.0,
            "unknown_versions": [name for name, state in judged.items() if state == "unknown"],
            "notes": list(found.notes),
        },
    }


def _events(found: Trace, states: States) -> list[dict[str, str]]:
    """List the range's events. Readers follow the graph, so each fixed branch needs its own."""
    fixed, ancestry = [found.fix], states.ancestry
    for tip in sorted(states.backports.tips, key=ancestry.age):
        if not ancestry.first_held(tip, fixed) and states.of(tip)[0] == "fixed":
            fixed.append(states.backports.copy_in(tip) or tip)
    introduced = list(states.origins) or ["0"]
    return [*({"introduced": one} for one in introduced), *({"fixed": one} for one in fixed)]


def _address(repo: Repository) -> str:
    """Give the address to clone from. A record is published, so it loses any user or token."""
    listed = repo.git.refs("config", "--get-regexp", r"^remote\..*\.url$").text
    remotes = dict(re.findall(r"(?m)^remote\.(.*)\.url (.*)$", listed))
    url = remotes.get("origin") or next(iter(remotes.values()), "")
    url = re.sub(r"(?<=://)(?!git@)[^/]*@|[?#].*", "", readable(url))
    return url or repo.path.as_uri()
