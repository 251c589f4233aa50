"""The solver for a model that cannot use tools: one short question, one piece of code."""

from arena.agents import asking, focus, prompts
from arena.agents.clues import Clues
from arena.agents.files import Files
from arena.agents.focus import Target
from arena.agents.question import can_blank, prefill, question
from arena.agents.replies import applied
from arena.agents.structured import without_thoughts
from arena.agents.textfile import EditError
from arena.core.chat import Message, Model, Request
from arena.core.protocols import Attempt, Brief, Desk
from arena.core.text import estimate_tokens

# A reply that changes nothing is sampled again at once: a round of checks would tell us nothing.
SAMPLES = 3
MOST_NEW_FILES = 4
# After the code, a small model goes on to explain and to test it. Four is OpenAI's limit.
_STOPS = ("\n```", "\nprint(", "\nif __name__", "\nconsole.log(")


def solve_small(model: Model, brief: Brief, desk: Desk) -> Attempt:
    if brief.tools is not None and "edit" not in brief.tools:
        said = "This role is not allowed to edit files.", "该角色无权修改文件。"
        return Attempt(brief.task.say(*said), gave_up=True)
    clues = Clues(brief, Files(desk.path))
    if new := focus.new_files(clues)[:MOST_NEW_FILES]:
        attempts = [_write(model, clues, desk, [target]) for target in new]
        summary = " ".join(attempt.summary for attempt in attempts)
        return Attempt(summary, cut_off=any(attempt.cut_off for attempt in attempts))
    return _write(model, clues, desk, focus.targets(clues))


def _write(model: Model, clues: Clues, desk: Desk, targets: list[Target]) -> Attempt:
    brief = clues.brief
    said = "The model proposed no usable change.", "模型没有给出可用的修改。"
    for sample in range(SAMPLES):
        turn = max(brief.round - 1, brief.fresh) + sample
        target, _ = focus.choose(targets, turn)
        request = _request(model, clues, target, turn, sample)
        reply = model.complete(request)
        if reply.cut_off:
            said = "The reply was cut off, so it was not applied.", "回复被截断，未予采用。"
            return Attempt(brief.task.say(*said), cut_off=True)
        if (text := applied(clues, target, without_thoughts(reply.text))) is None:
            continue
        try:
            changed = clues.files.write({target.path: text}, retyped=True)
        except EditError as error:
            desk.note(f"{target.path}: {error}")
            continue
        if changed:
            return Attempt(_summary(brief, target))
    return Attempt(brief.task.say(*said))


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
        return brief.task.say(
            f"Wrote {name} in {target.path}.", f"编写了 {target.path} 中的 {name}。"
        )
    return brief.task.say(f"Wrote {target.path}.", f"编写了 {target.path}。")
