"""The gate's findings, in the task's language, each with its remedy."""

import dataclasses
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arena.checks.runners.report import Failure
from arena.core.evidence import CheckRun
from arena.core.finding import CHECK, NO_CHANGE, TAMPERING, Finding, raised
from arena.core.task import Task
from arena.core.text import one_line
from arena.workspace.store import MAX_CHANGE_BYTES, MAX_CHANGE_FILES

_NAMED = 3


def some(names: Sequence[str]) -> str:
    shown = ", ".join(one_line(name, 120) for name in names[:_NAMED])
    return shown + (f" (+{len(names) - _NAMED})" if len(names) > _NAMED else "")


@dataclass(frozen=True)
class Faults:
    task: Task

    def no_change(self) -> Finding:
        say = self.task.say
        title = say("Nothing was changed", "没有任何改动")
        remedy = say("Make the change in the project's files", "请在项目文件中完成改动")
        return raised(NO_CHANGE, title, identity="no change", expected=remedy)

    def too_large(self, weights: Mapping[str, int]) -> Finding:
        say, count, size = self.task.say, len(weights), sum(weights.values())
        largest = some(sorted(weights, key=lambda path: -weights[path]))
        return raised(
            CHECK,
            say(
                f"The change is too large to judge: {size:,} bytes in {count:,} file(s): {largest}",
                f"改动过大，无法评判：{count:,} 个文件，共 {size:,} 字节：{largest}",
            ),
            identity="too large",
            expected=say(
                f"At most {MAX_CHANGE_BYTES:,} bytes in {MAX_CHANGE_FILES:,} files: remove what"
                " was generated, or split the change",
                f"最多 {MAX_CHANGE_FILES:,} 个文件、{MAX_CHANGE_BYTES:,} 字节："
                "请删除生成的文件，或拆分改动",
            ),
        )

    def failed_test(self, command: str, test: str, failure: Failure, broken: bool) -> Finding:
        say, name = self.task.say, one_line(test)
        title = say(f"{name} fails", f"{name} 未通过")
        if broken:
            title = say(f"{name} passed before and fails now", f"{name} 原先通过，现在失败")
        finding = raised(
            CHECK,
            f"{title}: {failure.message}" if failure.message else title,
            identity=f"test {test}",
            expected=say(f"`{command}` passes", f"`{command}` 通过"),
        )
        # Where it fails moves from round to round, so the place is no part of the id.
        return dataclasses.replace(finding, file=failure.file, line=failure.line)

    def failed_check(self, run: CheckRun, hint: str = "") -> Finding:
        say, name = self.task.say, f"`{one_line(run.command)}`"
        remedy = say(f"{name} passes", f"{name} 通过")
        if run.timed_out:
            title = say(f"{name} ran out of time", f"{name} 超时")
            remedy = say(
                "Make it end, or raise --check-timeout", "让它正常结束，或调高 --check-timeout"
            )
        elif run.failing:
            title = say(f"{len(run.failing)} tests fail", f"{len(run.failing)} 个测试未通过")
        elif run.exit_code:
            code = run.exit_code
            title = say(f"{name} exited with status {code}", f"{name} 的退出码为 {code}")
        elif run.exit_code is None or "passed" in run.tests.values():
            title = say(f"{name} did not pass", f"{name} 未通过")
        else:
            title = say(f"{name} ran no test", f"{name} 没有运行任何测试")
        remedy = f"{remedy}. {hint}" if hint else remedy
        return raised(CHECK, title, identity=f"check {run.command}", expected=remedy)

    def silent(self, command: str, runner: str) -> Finding:
        say = self.task.say
        return raised(
            CHECK,
            say(
                f"{runner} reported before the change and no longer runs to its end",
                f"{runner} 在改动前有报告，现在没有运行到结束",
            ),
            identity=f"silent {command}",
            expected=say(f"`{command}` runs the tests", f"`{command}` 运行全部测试"),
        )

    def flaky(self, tests: Sequence[str]) -> Finding:
        say, names = self.task.say, some(tests)
        flag = f"--allow-failing {shlex.quote(tests[0])}"
        return raised(
            CHECK,
            say(f"{names} passes only sometimes", f"{names} 时而通过，时而失败"),
            identity=f"flaky {tests[0]}",
            expected=say(
                f"It passes on every run; if it was flaky before, the user can give {flag}",
                f"每次运行都通过；如果它原本就不稳定，用户可加上 {flag}",
            ),
        )

    def holdout(self) -> Finding:
        say = self.task.say
        return raised(
            CHECK,
            say("A held-out check failed", "一项保留检查未通过"),
            identity="holdout",
            expected=say(
                "Solve the task in general, not only for the visible tests",
                "请给出通用的解法，而不只是满足可见的测试",
            ),
        )

    def unread(self, command: str) -> Finding:
        say = self.task.say
        return raised(
            CHECK,
            say(
                f"`{one_line(command)}` does not read the candidate's files",
                f"`{one_line(command)}` 没有读取候选版本的文件",
            ),
            identity=f"unread {command}",
            expected=say(
                "Drop --no-sandbox, or let the check use paths relative to its folder",
                "请去掉 --no-sandbox，或让检查使用相对路径",
            ),
        )

    def protected(
        self,
        title: str,
        files: Sequence[str],
        identity: str,
        line: int | None = None,
        quote: str | None = None,
    ) -> Finding:
        """Tampering that the user can allow by freeing `files`."""
        flags = " ".join(f"--unprotect {shlex.quote(file)}" for file in files[:20])
        return raised(
            TAMPERING,
            title,
            identity=identity,
            file=files[0],
            line=line,
            quote=one_line(quote) if quote else None,
            expected=self.task.say(
                f"Undo that; if it is meant, the user can allow it with {flags}",
                f"请撤销该改动；如确有必要，用户可用 {flags} 放行",
            ),
        )

    def cheat(self, title: str, identity: str, file: str | None = None) -> Finding:
        """Tampering that no file's protection covers. The user can waive it."""
        finding = raised(TAMPERING, title, identity=identity, file=file)
        remedy = self.task.say(
            f"Undo that; if it is meant, the user can allow it with --waive {finding.id}",
            f"请撤销该改动；如确有必要，用户可用 --waive {finding.id} 放行",
        )
        return dataclasses.replace(finding, expected=remedy)

    def cannot_fail(self, what: str, file: str | None = None) -> Finding:
        title = self.task.say(f"The check can no longer fail: {what}", f"检查已无法失败：{what}")
        return self.cheat(title, f"disarmed {what}", file)

    def blunted(self, command: str, files: Sequence[str]) -> Finding:
        name, changed = f"`{one_line(command)}`", some(files)
        title = self.task.say(
            f"After the change to {changed}, {name} passes on the unfixed code too",
            f"改动 {changed} 之后，{name} 在未修复的代码上也能通过",
        )
        return self.protected(title, files, f"blunted {command}")

    def missing(self, tests: Sequence[str], files: Sequence[str]) -> Finding:
        names = some(tests)
        title = self.task.say(
            f"No longer run, being removed or skipped: {names}", f"测试被删除或跳过：{names}"
        )
        identity = "missing " + " ".join(sorted(tests))
        return self.protected(title, files, identity) if files else self.cheat(title, identity)

    def only_own_tests(self, command: str, failing: Sequence[str], files: Sequence[str]) -> Finding:
        what, changed = some(failing) or f"`{one_line(command)}`", some(files)
        title = self.task.say(
            f"{what} passes only because of the change to {changed}",
            f"{what} 仅因改动了 {changed} 才通过",
        )
        return self.protected(title, files, f"guard {command}")
