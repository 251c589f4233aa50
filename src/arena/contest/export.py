"""Exports a contest's evidence as readable files, which are never read back."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from arena.contest import records
from arena.contest.candidate import LEVELS
from arena.contest.platform import Challenge, Snapshot
from arena.contest.store import Contest
from arena.contest.view import Overview, Ranked, overview
from arena.core.codec import dump
from arena.core.errors import UsageError
from arena.core.record import Event
from arena.formats.markdown import code, plain
from arena.system.files import write_whole

_MARK = "<!-- Written by `arena contest export`, which replaces this file. -->\n"
_TOLD = {
    records.Rules.EVENT: "Rules set: baseline {baseline:.12}, on {platform}, reserve {reserve}",
    records.Listed.EVENT: "{commits_count} commit(s) listed",
    records.Lease.EVENT: "{worker} took lease {id}, to {job} {commits_count} commit(s)",
    records.Sifted.EVENT: "Lease {lease} sifted {results_count} commit(s)",
    records.Rated.EVENT: "Lease {lease} had a model read {ratings_count} commit(s). {notes}",
    records.Traced.EVENT: "Lease {lease} traced {fix:.12} to {faults_count} fault(s). {notes}",
    records.Proposal.EVENT: "{by} proposed {sift[commit]:.12}. {why}",
    records.Review.EVENT: "A person chose to {action} L{level} of {candidate}. {note}",
    records.Assigned.EVENT: "A person assigned {candidate} to {challenge}",
    records.Refused.EVENT: "The gate refused L{level} of {candidate}: {reasons}",
    records.Sending.EVENT: "Attempt {submission[id]} sends {submission[answer]} for {candidate}",
    records.Settled.EVENT: "Attempt {attempt} is {outcome} ({source}). {message}",
}


def export(contest: Contest, folder: Path) -> list[Path]:
    state = contest.read()
    view = overview(state)
    pages = {
        "logs": _table(("Time", "Event"), _log(contest.events)),
        "candidates": [line for one in view.candidates for line in _candidate(one)],
        "ledger": _ledger(view),
        "rejected": _table(("Candidate", "Level", "Reason", "Detail", "Fix"), _rejected(view)),
        "snapshots": _snapshots(state.snapshots),
        "strategy": _table(
            ("Weight on", "Factor", "Causes"),
            ((w.on, f"{w.factor:.2f}", "; ".join(w.causes)) for w in view.strategy),
        ),
    }
    files = {
        folder / f"{name}.md": "\n".join([f"{_MARK}# {name.title()}\n", *(lines or ["None."]), ""])
        for name, lines in pages.items()
    }
    files[folder / "contest.json"] = json.dumps(dump(view), indent=1) + "\n"
    _require_ours(folder, files)
    for path, text in files.items():
        write_whole(path, text.encode(errors="replace"))
    return list(files)


def _require_ours(folder: Path, files: Iterable[Path]) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file", "Name a folder")
    starts = (_MARK.encode(), b'{\n "rules"')
    for path in files:
        if path.exists() and not (path.is_file() and path.read_bytes().startswith(starts)):
            raise UsageError(f"{path} exists, and is not from an export", "Name another folder")


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S")


def challenge_row(challenge: Challenge) -> tuple[str, str, str, str]:
    """Format a challenge's id, tracks, wrong answers and state."""
    tracks = " ".join(
        f"{'*' * (t.id == challenge.active)}{t.id}:{t.level}/{t.levels}" for t in challenge.tracks
    )
    closed = challenge.tracks and all(track.closed for track in challenge.tracks)
    wait = f"cooling {challenge.cooldown:.0f} s" if challenge.cooldown > 0 else "open"
    cap = "no cap" if challenge.cap is None else challenge.cap
    state = "closed" if closed else "locked" if challenge.locked else wait
    return challenge.id, tracks or "none", f"{challenge.wrong} of {cap}", state


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    lines = [f"| {' | '.join(plain(str(cell)) for cell in row)} |" for row in rows]
    return [f"| {' | '.join(header)} |", f"|{'---|' * len(header)}", *lines] if lines else []


def _candidate(ranked: Ranked) -> Iterator[str]:
    candidate, assignment = ranked.candidate, ranked.assignment
    yield f"## {candidate.id}: {plain(candidate.subject)}\n"
    signs = plain("; ".join(candidate.signs))
    yield f"- Fix {code(candidate.fix)}, score {ranked.score:.2f}: {signs}"
    yield f"- Challenge: {plain(assignment.challenge or 'unclear')} ({plain(assignment.why)})"
    for number, level in zip(LEVELS, candidate.levels, strict=True):
        yield f"- L{number} {level.state}{': ' * bool(level.note)}{plain(level.note)}"
        for option in level.options:
            proof = "proven" if option.proven else "not proven"
            facts = f"{option.confidence:.0%}, {proof}: {plain(option.evidence)}"
            yield f"  - {code(option.value)} {facts}"
    yield ""


def _ledger(view: Overview) -> list[str]:
    header = ("Time", "Attempt", "Candidate", "Challenge", "Track", "Level", "Answer", "Outcome")
    rows = (
        (
            *(moment(a.time), a.id, a.candidate, a.challenge, a.track or "", a.level, a.answer),
            *(a.outcome, a.source, a.message, a.before, "" if a.after is None else a.after),
        )
        for a in view.ledger
    )
    return _table((*header, "Known from", "Message", "Snapshot before", "After"), rows)


def _rejected(view: Overview) -> Iterator[Sequence[object]]:
    for candidate in (ranked.candidate for ranked in view.candidates):
        for number, level in zip(LEVELS, candidate.levels, strict=True):
            if level.state == "rejected":
                yield candidate.id, number, level.grounds, level.note, candidate.subject


def _snapshots(snapshots: Sequence[Snapshot]) -> list[str]:
    """List the first snapshot in full, then only the challenges that changed."""
    rows = (
        (at, *challenge_row(challenge))
        for at, snapshot in enumerate(snapshots)
        for challenge in snapshot.challenges
        if at == 0 or challenge != snapshots[at - 1].challenge(challenge.id)
    )
    return _table(("Snapshot", "Challenge", "Tracks", "Wrong", "State"), rows)


def _log(events: Iterable[Event]) -> Iterator[tuple[str, str]]:
    for event in events:
        data = event.data
        if event.kind in _TOLD:
            lists = {name: value for name, value in data.items() if isinstance(value, list | tuple)}
            counts = {f"{name}_count": len(value) for name, value in lists.items()}
            texts = {
                name: "; ".join(map(str, lists.get(name, ()))) for name in ("notes", "reasons")
            }
            yield moment(event.time), _TOLD[event.kind].format_map({**data, **counts, **texts})
