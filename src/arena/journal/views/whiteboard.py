"""Renders WHITEBOARD.md: four zones, in the task's language, with all quoted text escaped."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from arena.core import wording
from arena.core.events import GIVEN, MAIN
from arena.core.text import one_line
from arena.formats.markdown import code, fenced, plain
from arena.journal.views.run_state import Round, RunState

DONE, BUSY, WAITING = "✅", "🟡", "⏳"
_LOG_LINES = 12
# A name is tried only from its start, or one long word would take quadratic time.
_REFERENCE = re.compile(r"https?://\S+|(?<![\w./-])[\w./-]+\.[A-Za-z]{1,5}\b(?!\()", re.ASCII)


def render(state: RunState, *, has_patch: bool) -> str:
    say = state.task.say
    zones = (
        (say("whiteboard.task"), _task(state)),
        (say("whiteboard.solver"), _solver(state, has_patch)),
        (say("whiteboard.reviewers"), _reviewers(state)),
        (say("whiteboard.arena_decision"), _decision(state)),
    )
    blocks = [f"# {say('whiteboard.whiteboard')} {state.run}"]
    blocks += filter(None, [_requirements(state)])
    for number, ((title, body), mark) in enumerate(zip(zones, marks(state), strict=True), 1):
        blocks += [f"## {number}. {title} {mark}", *filter(None, body)]
    return "\n\n".join(blocks) + "\n"


def _requirements(state: RunState) -> str:
    task, rows = state.task, state.result.requirements if state.result else ()
    header = task.say("whiteboard.requirements").split("|")
    return _table(header, ((r.text, r.quote or "", wording.requirement(r, task)) for r in rows))


def marks(state: RunState) -> tuple[str, str, str, str]:
    """Give each zone's state: done, under way, or waiting."""
    if state.concluded:
        return (DONE, DONE, DONE, DONE)
    step = state.activity.step if state.activity else None
    if step in ("check", "try", "review", "refer"):
        return (DONE, DONE, BUSY, WAITING)
    return (DONE, WAITING if step in (None, "baseline") else BUSY, WAITING, WAITING)


def _task(state: RunState) -> Iterator[str]:
    task, say, settings = state.task, state.task.say, state.settings
    yield fenced(task.text)
    checks = dict.fromkeys(c for staffed in state.staff.values() for c in staffed.checks)
    limits = [say("whiteboard.check_must_pass", c=code(c)) for c in checks]
    if held := len(settings.get("holdouts", ())):
        limits.append(say("whiteboard.holdouts_must_pass", held=held))
    limits += [say("whiteboard.path_is_protected", p=code(p)) for p in settings.get("protect", ())]
    rounds = settings.get("max_rounds")
    limits.append(say("whiteboard.round_limit", rounds=rounds))
    named = _REFERENCE.findall(task.text)
    references = list(dict.fromkeys([*(m.name for m in task.materials), *named]))[:20]
    answer = state.tier == "simple"
    facts = {
        say("whiteboard.goal"): plain(one_line(task.text.partition("\n")[0])),
        say("whiteboard.deliverable"): say("whiteboard.answer")
        if answer
        else say("whiteboard.patch"),
        say("whiteboard.constraints"): "; ".join(limits),
        say("whiteboard.references"): ", ".join(map(code, references)) or say("whiteboard.none"),
    }
    lines = [f"**{name}**: {value}" for name, value in facts.items()]
    lines += [f"**{say('whiteboard.route')}**: {r.tier} ({plain(r.why)})" for r in state.routes]
    yield _list(lines)
    failing = (
        [t for run in state.baseline.checks if not run.holdout for t in run.failing]
        if state.baseline
        else []
    )
    if failing:
        yield say("whiteboard.failing_at_start") + ", ".join(map(code, failing[:30]))


def _solver(state: RunState, has_patch: bool) -> Iterator[str]:
    say = state.task.say
    yield _members(state, ("solver", "planner", "answerer"))
    if state.plan and state.plan.subtasks:
        header = (
            say("whiteboard.subtask"),
            say("whiteboard.goal"),
            say("whiteboard.after"),
            say("whiteboard.check"),
        )
        yield _table(
            header, ((s.id, s.goal, ", ".join(s.after), s.check) for s in state.plan.subtasks)
        )
    log = []
    for turn in state.rounds:
        lines = turn.notes[-_LOG_LINES:]
        if turn.proposed and turn.proposed.author == GIVEN:
            lines = [*lines, say("whiteboard.judged_as_given")]
        elif turn.proposed:
            changed = ", ".join(turn.proposed.changed[:20]) or say("whiteboard.nothing")
            lines = [*lines, turn.proposed.attempt.summary, say("whiteboard.changed") + changed]
        log += [f"{_name(state, turn)}: {plain(one_line(line, 400))}" for line in lines if line]
    log += [plain(answer.problem) for answer in state.answers if answer.problem]
    yield _list(log)
    if state.result and state.result.answer:
        yield fenced(state.result.answer)
    elif has_patch:
        yield say("whiteboard.deliverable_label") + "[change.patch](change.patch)"


def _reviewers(state: RunState) -> Iterator[str]:
    say = state.task.say
    yield _members(state, ("reviewer", "tester", "referee"))
    yield _list(line for turn in state.rounds for line in _checks(state, turn))
    header = say("whiteboard.findings_header")
    yield _table(
        header.split("|"),
        (
            (
                _name(state, turn),
                f.id,
                f.severity,
                wording.standing(f.standing, state.task),
                wording.place(f),
                f.title,
            )
            for turn in state.rounds
            for f in turn.findings
        ),
    )
    yield _list(
        f"{_name(state, turn)}, {plain(review.role or review.reviewer)}: "
        + say("whiteboard.finding_count", count=len(review.findings))
        for turn in state.rounds
        for review in turn.reviews
    )


def _checks(state: RunState, turn: Round) -> Iterator[str]:
    say = state.task.say
    for run in turn.examination.checks if turn.examination else ():
        if run.holdout:
            continue
        outcome = say("whiteboard.check_passed" if run.passed else "whiteboard.check_failed")
        counts = Counter(run.tests.values())
        passed, failed, skipped = counts["passed"], counts["failed"], counts["skipped"]
        tally = say("whiteboard.test_counts", passed=passed, failed=failed, skipped=skipped)
        yield f"{_name(state, turn)}: {code(run.command)} {outcome}" + (tally if counts else "")


def _decision(state: RunState) -> Iterator[str]:
    say = state.task.say
    decided = [(turn, turn.decided) for turn in state.rounds if turn.decided]
    yield _table(
        say("whiteboard.scores_header").split("|"),
        ((_name(state, turn), d.score, wording.decision(d, state.task)) for turn, d in decided),
    )
    yield _list(plain(f"{e.why} → {e.step} {e.to}") for e in state.escalations)
    if result := state.result:
        yield f"**{wording.ending(result, state.task)}**: {plain(result.message)}"
        facts = [*wording.evidence_lines(result, state.task), *result.notes]
        facts.append(f"{wording.spend(result.usage, state.task)}, {state.seconds:.0f} s")
        yield _list(map(plain, facts))
        yield from (fenced(f"[{one.id}] {one.text}") for one in result.questions)
    elif decided:
        yield say("whiteboard.next_instruction")
        yield _list(f"{f.id} {plain(f.title)}" for f in decided[-1][1].open)
    for word in state.judgements:
        verdict = say("whiteboard.accepted") if word.accepted else say("whiteboard.rejected")
        yield f"**{say('whiteboard.user')}**: {verdict}. {plain(word.reason)}"


def _members(state: RunState, seats: tuple[str, ...]) -> str:
    members = (m for staffed in state.staff.values() for m in staffed.members if m.seat in seats)
    return _list(
        dict.fromkeys(f"**{plain(m.name)}** ({code(m.agent)}): {plain(m.why)}" for m in members)
    )


def _name(state: RunState, turn: Round) -> str:
    name = state.task.say("whiteboard.round", number=turn.number)
    return name if turn.scope == MAIN else f"{turn.scope} {name}"


def _list(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    body = [[plain(one_line(str(cell), 300)) for cell in row] for row in rows]
    lines = [list(header), ["---"] * len(header), *body] if body else []
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
