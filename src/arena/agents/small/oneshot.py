"""Solves with a model that cannot use tools: one short question, one piece of code."""

from collections.abc import Callable

from arena.agents import asking, prompts
from arena.agents.editing import focus
from arena.agents.editing.clues import Clues
from arena.agents.editing.files import CheckoutFiles
from arena.agents.editing.focus import Target
from arena.agents.editing.replies import applied
from arena.agents.editing.textfile import EditError
from arena.agents.small import sample_filter
from arena.agents.small.question import can_blank, prefill, question
from arena.core.chat import Message, Model, Request
from arena.core.protocols import Attempt, Brief, Desk
from arena.core.text import estimate_tokens, without_thoughts

# The most samples in one round. One that changes nothing, or fails the filter, is drawn again.
SAMPLES = 3
MOST_NEW_FILES = 4
# After the code, a small model goes on to explain and to test it.
_STOPS = ("\n```", "\nprint(", "\nif __name__", "\nconsole.log(", "\nassert ", "\ndef test_")


def solve_small(model: Model, brief: Brief, desk: Desk) -> Attempt:
    if brief.tools is not None and "edit" not in brief.tools:
        return Attempt(brief.task.say("agents.may_not_edit"), gave_up=True)
    clues = Clues(brief, CheckoutFiles(desk.path))
    new = focus.new_files(clues)[:MOST_NEW_FILES]
    if len(new) > 1:
        attempts = [_write(model, clues, desk, [target], sift=False) for target in new]
        summary = " ".join(attempt.summary for attempt in attempts)
        return Attempt(summary, cut_off=any(attempt.cut_off for attempt in attempts))
    return _write(
        model, clues, desk, new or focus.targets(clues), sample_filter.is_worthwhile(clues)
    )


def _write(model: Model, clues: Clues, desk: Desk, targets: list[Target], sift: bool) -> Attempt:
    """Propose the first sample or, with `sift`, the first that passes if any does."""
    brief = clues.brief
    failed: dict[tuple[Target, str], bool] = {}
    is_cut_off = False
    for sample in range(SAMPLES):
        turn = max(brief.round - 1, brief.fresh) + sample
        target = focus.choose(targets, turn)
        reply = model.complete(_request(model, clues, target, turn, sample))
        if is_cut_off := reply.cut_off:
            break
        text = applied(clues, target, without_thoughts(reply.text))
        if text is None or (target, text) in failed:
            continue
        if not (undo := _put(clues, desk, target, text)):
            continue
        if not sift or not (failure := sample_filter.failure(clues, desk)):
            return Attempt(_summary(brief, target))
        failed[target, text] = failure.timed_out
        undo()
    if failed:
        # It may mend one fault of two. One that hangs would hold up the round's checks.
        target, text = min(failed, key=failed.__getitem__)
        _put(clues, desk, target, text)
        return Attempt(_summary(brief, target))
    return Attempt(
        brief.task.say("agents.reply_cut_off" if is_cut_off else "agents.no_usable_change"),
        cut_off=is_cut_off,
    )


def _put(clues: Clues, desk: Desk, target: Target, text: str) -> Callable[[], object] | None:
    """Write the file, and give the way to put it back. None if it did not change."""
    try:
        path = desk.path / clues.files.name(target.path)
        before = path.read_bytes() if path.is_file() else None
        if not clues.files.write({target.path: text}, retyped=True):
            return None
    except EditError as error:
        desk.note(f"{target.path}: {error}")
        return None
    return lambda: path.unlink() if before is None else path.write_bytes(before)


def _request(model: Model, clues: Clues, target: Target, turn: int, sample: int) -> Request:
    brief = clues.brief
    source = clues.source(target.path)
    if target.scope in ("create", "file"):
        wanted = 1400 + estimate_tokens(source.text)
    else:
        start, end = (target.part.start, target.part.end) if target.part else target.span
        wanted = 400 + 2 * estimate_tokens("\n".join(source.lines[start:end]))
    limit = asking.reply_limit(model, small=wanted)
    blank = sample > 0 and can_blank(clues, target)
    text = question(clues, target, blank, min(1500, asking.room(model, limit) // 2))
    role = brief.role or (prompts.WRITER_ROLE if target.prose else prompts.SMALL_ROLE)
    opening = prefill(clues, target) if model.abilities.prefills else ""
    stops = _STOPS if target.scope in ("part", "add") else _STOPS[:1]
    return Request(
        (*asking.system(model, role), Message("user", text)),
        max_tokens=limit,
        # With no sampling at all, a small model's prose goes round in circles.
        temperature=max(asking.temperature(turn), 0.5 * target.prose),
        seed=brief.round * 1000 + brief.fresh * 10 + sample,
        prefill=opening,
        stop=stops if opening and not target.prose else (),
    )


def _summary(brief: Brief, target: Target) -> str:
    if name := target.part.key if target.part else target.name:
        return brief.task.say("agents.wrote", name=name, path=target.path)
    return brief.task.say("agents.wrote_file", path=target.path)
