"""Writes a solver's brief: the task, its constraints, and what is wrong with the work so far."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from arena.core import wording
from arena.core.evidence import CheckRun
from arena.core.finding import REQUIREMENT, Finding
from arena.core.text import excerpt
from arena.engine.context import Run
from arena.engine.job import Job
from arena.formats.markdown import code, fenced
from arena.roles.relevance import relevant

_MOST_FINDINGS = 12
_OUTPUT = 3000


@dataclass(frozen=True, kw_only=True)
class Feedback:
    # The visible checks on the files that the solver starts from.
    checks: tuple[CheckRun, ...] = ()
    findings: tuple[Finding, ...] = ()
    # The earlier work that those files already hold, as a diff.
    so_far: str = ""
    # The last attempt's diff, if it was worse than these files, and what was wrong with it.
    set_aside: str = ""
    faults: tuple[Finding, ...] = ()
    remark: str = ""


def write(run: Run, job: Job, feedback: Feedback) -> str:
    say = job.task.say
    sections = {
        say("brief.task"): job.task.text,
        **{say("brief.material") + m.name: fenced(m.text) for m in job.task.materials},
        say("brief.background"): job.hints.background,
        say("brief.constraints"): _items(_constraints(run, job, feedback)),
        say("brief.failing_now"): _failures(feedback.checks),
        say("brief.files_hold_work"): feedback.so_far and _diff(feedback.so_far),
        say("brief.mend_these"): _items(map(_finding, feedback.findings[:_MOST_FINDINGS])),
        say("brief.your_last_attempt"): _set_aside(feedback),
        say("brief.note"): feedback.remark,
    }
    return "\n\n".join(f"## {title}\n{text}" for title, text in sections.items() if text)


def _constraints(run: Run, job: Job, feedback: Feedback) -> Iterator[str]:
    say, settings = job.task.say, run.settings
    for check in job.checks.visible:
        yield say("brief.must_pass", check=code(check))
    if folder := run.project.folder:
        yield say("brief.commands_run", folder=code(folder))
    if job.hints.files:
        yield say("brief.work") + ", ".join(map(code, job.hints.files))
    yield from _of_the_plan(job)
    if settings.protect:
        yield say("brief.leave_they") + ", ".join(map(code, settings.protect))
    if settings.unprotect:
        yield say("brief.you_may_change") + ", ".join(map(code, settings.unprotect))
    if settings.allow_failing:
        yield say("brief.may_go_failing") + ", ".join(settings.allow_failing)
    if settings.allow_fetch and run.agents.solver_model:
        yield say("brief.run_fetch_url")
    if any(finding.kind == REQUIREMENT for finding in feedback.findings):
        yield say("brief.unseen_tests")
    # A lesson that nobody foresaw for this task may still have been cited against the work.
    cited = " ".join(f.basis or "" for f in (*feedback.findings, *feedback.faults))
    foreseen = relevant(run.guidance.lessons, run.guidance.work(run.store, job))
    broken = (lesson for lesson in run.guidance.lessons if lesson.id in cited)
    yield from (lesson.line for lesson in dict.fromkeys((*foreseen, *broken)))


def _of_the_plan(job: Job) -> Iterator[str]:
    if job.design:
        yield job.task.say("tiers.keep_design", design=code(job.design.path))
    if job.may_hand_back:
        yield job.task.say("tiers.may_hand_back")


def _failures(checks: Sequence[CheckRun]) -> str:
    failed = [run for run in checks if not run.passed]
    room = _OUTPUT // max(1, min(len(failed), 3))
    said = {r.command: excerpt(_unpadded(r.output), room) or f"exit {r.exit_code}" for r in failed}
    return "\n".join(f"{code(command)}\n{fenced(output)}" for command, output in said.items())


def _unpadded(output: str) -> str:
    """Drop the padding that pytest puts around a heading and before its progress."""
    output = re.sub(r"(?m)^([=_-])\1{7,} (\S.{0,200}) \1{8,}$", r"\1\1 \2 \1\1", output)
    return re.sub(r"(?m)(?<=\S) +(\[ *\d+%\])$", r" \1", output)


def _set_aside(feedback: Feedback) -> str:
    if not feedback.set_aside:
        return ""
    faults = _items(map(_finding, feedback.faults[:_MOST_FINDINGS]))
    return f"{faults}\n{_diff(feedback.set_aside)}"


def _diff(text: str) -> str:
    return fenced(excerpt(text, 2 * _OUTPUT), "diff")


def _finding(finding: Finding) -> str:
    parts = [f"[{finding.id}] {finding.severity}", wording.place(finding), finding.title]
    for name in ("quote", "expected", "probe", "ruling"):
        if value := getattr(finding, name):
            # A probe is of use only whole, with its lines and their indentation.
            text = value if name == "probe" else excerpt(value, 1200)
            parts.append(f"\n  {name}:" + (f"\n{fenced(text)}" if "\n" in text else f" {text}"))
    return " ".join(filter(None, parts))


def _items(lines: Iterator[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
