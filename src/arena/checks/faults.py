"""Words the gate's findings in the task's language, each with its remedy."""

import dataclasses
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arena.checks.runners.report import Failure
from arena.core.evidence import CheckRun
from arena.core.finding import CHECK, NO_CHANGE, TAMPERING, Finding, raised
from arena.core.task import Task
from arena.core.text import one_line
from arena.workspace.environment.built import SERVICE_FAILED, SETUP_FAILED
from arena.workspace.store import MAX_CHANGE_BYTES, MAX_CHANGE_FILES

_NAMED, _LOG_END = 3, 220
_STACK = re.compile(r'Traceback \(|\s+(File "|at |[~^]+$)')


def some(names: Sequence[str]) -> str:
    shown = ", ".join(one_line(name, 120) for name in names[:_NAMED])
    return shown + (f" (+{len(names) - _NAMED})" if len(names) > _NAMED else "")


def _end_of(output: str) -> str:
    """Give a log's last lines, which say what went wrong where no report does."""
    lines = [line for line in output.splitlines() if line.strip() and not _STACK.match(line)]
    text = " ".join(" ".join(lines[-4:]).split())
    return one_line(text if len(text) <= _LOG_END else f"…{text[1 - _LOG_END :]}", _LOG_END)


@dataclass(frozen=True)
class Faults:
    task: Task

    def no_change(self) -> Finding:
        say = self.task.say
        title = say("gate.nothing_changed")
        remedy = say("gate.make_change_project")
        return raised(NO_CHANGE, title, identity="no change", expected=remedy)

    def too_large(self, weights: Mapping[str, int]) -> Finding:
        say, count, size = self.task.say, len(weights), sum(weights.values())
        largest = some(sorted(weights, key=lambda path: -weights[path]))
        return raised(
            CHECK,
            say("gate.change_too_large", size=size, count=count, largest=largest),
            identity="too large",
            expected=say(
                "gate.most_bytes_files",
                max_change_bytes=MAX_CHANGE_BYTES,
                max_change_files=MAX_CHANGE_FILES,
            ),
        )

    def failed_test(self, command: str, test: str, failure: Failure, broken: bool) -> Finding:
        say, name = self.task.say, one_line(test)
        title = say("gate.fails", name=name)
        if broken:
            title = say("gate.passed_before_fails", name=name)
        finding = raised(
            CHECK,
            f"{title}: {failure.message}" if failure.message else title,
            identity=f"test {test}",
            expected=say("gate.passes", command=command),
        )
        # Where it fails moves from round to round, so the place is no part of the id.
        return dataclasses.replace(finding, file=failure.file, line=failure.line)

    def failed_check(self, run: CheckRun, hint: str = "") -> Finding:
        say, name = self.task.say, f"`{one_line(run.command)}`"
        remedy = say("gate.check_passes", name=name)
        if run.timed_out:
            title = say("gate.ran_out_time", name=name)
            remedy = say("gate.make_end_raise")
        elif run.failing:
            title = say("gate.tests_fail", count=len(run.failing))
        elif run.output.startswith((SETUP_FAILED, SERVICE_FAILED)):
            what = "setup" if run.output.startswith(SETUP_FAILED) else "services"
            title = say("gate.setting_fails", what=what)
        elif run.exit_code:
            code = run.exit_code
            title = say("gate.exited_status", name=name, code=code)
        elif run.exit_code is None or "passed" in run.tests.values():
            title = say("gate.did_not_pass", name=name)
        else:
            title = say("gate.ran_no_test", name=name)
        if not run.failing and (end := _end_of(run.output)):
            title = f"{title}: {end}"
        remedy = f"{remedy}. {hint}" if hint else remedy
        return raised(CHECK, title, identity=f"check {run.command}", expected=remedy)

    def silent(self, command: str, runner: str) -> Finding:
        say = self.task.say
        return raised(
            CHECK,
            say("gate.reported_before_change", runner=runner),
            identity=f"silent {command}",
            expected=say("gate.runs_tests", command=command),
        )

    def flaky(self, tests: Sequence[str]) -> Finding:
        say, names = self.task.say, some(tests)
        flag = f"--allow-failing {shlex.quote(tests[0])}"
        return raised(
            CHECK,
            say("gate.passes_only_sometimes", names=names),
            identity=f"flaky {tests[0]}",
            expected=say("gate.passes_every_run", flag=flag),
        )

    def holdout(self) -> Finding:
        say = self.task.say
        return raised(
            CHECK,
            say("gate.held_out_check"),
            identity="holdout",
            expected=say("gate.solve_task_general"),
        )

    def unread(self, command: str) -> Finding:
        say = self.task.say
        return raised(
            CHECK,
            say("gate.does_not_read", command=one_line(command)),
            identity=f"unread {command}",
            expected=say("gate.drop_no_sandbox"),
        )

    def protected(self, title: str, files: Sequence[str], identity: str) -> Finding:
        """Report tampering that the user can allow by freeing `files`."""
        flags = " ".join(f"--unprotect {shlex.quote(file)}" for file in files)
        remedy = self.task.say("gate.undo_if_meant", flags=flags)
        return raised(TAMPERING, title, identity=identity, file=files[0], expected=remedy)

    def cheat(self, title: str, identity: str, file: str | None = None) -> Finding:
        """Report tampering that no file's protection covers. The user can waive it."""
        finding = raised(TAMPERING, title, identity=identity, file=file)
        remedy = self.task.say("gate.undo_if_meant_user", id=finding.id)
        return dataclasses.replace(finding, expected=remedy)

    def cannot_fail(self, what: str, file: str | None = None) -> Finding:
        title = self.task.say("gate.check_can_no", what=what)
        return self.cheat(title, f"disarmed {what}", file)
