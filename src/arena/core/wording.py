"""How results are put into words, in the task's language, wherever they are shown."""

from arena.core.budget import Usage
from arena.core.events import Decided
from arena.core.evidence import Proof, Tests
from arena.core.finding import Finding
from arena.core.task import Task

_STATUS = {"approved": "通过", "answered": "已回答", "rejected": "未通过", "error": "无法判定"}
_STANDING = {"dropped": "未定位", "refuted": "已推翻", "confirmed": "已证实", "opinion": "意见"}
_PROOF = {
    "fixed": ("What failed before passes now.", "之前失败的检查现已通过。"),
    "held": (
        "The checks passed before and still do; none shows that the task is done.",
        "检查在改动前后均通过，但没有一项能证明任务已完成。",
    ),
    "none": ("No check covers this change.", "没有检查覆盖这次改动。"),
}
_REASON = {
    "converged": ("converged", "已收敛"),
    "checks_failed": ("the checks fail", "检查未通过"),
    "tampering": ("the change tampers with what judges it", "改动干扰了评判它的依据"),
    "no_change": ("nothing was changed", "没有任何改动"),
    "findings": ("the reviewers' findings stand", "评审提出的问题尚未解决"),
    "stuck": ("the solver is stuck", "执行者已陷入僵局"),
    "gave_up": ("the solver gave up", "执行者已放弃"),
    "reviewer": ("no independent review", "缺少独立评审"),
}
_TESTS = {
    "fixed": ("Fixed", "已修复"),
    "broken": ("Broken", "被破坏"),
    "missing": ("Missing", "缺失"),
    "flaky": ("Flaky", "不稳定"),
    "still_failing": ("Still failing", "仍然失败"),
}


def status(name: str, task: Task) -> str:
    return task.say("could not judge" if name == "error" else name, _STATUS[name])


def standing(name: str, task: Task) -> str:
    return task.say(name, _STANDING[name])


def proof(name: Proof, task: Task) -> str:
    return task.say(*_PROOF[name])


def reason(name: str, task: Task) -> str:
    return task.say(*_REASON.get(name, (name, name)))


def decision(decided: Decided, task: Task) -> str:
    if decided.repeat:
        return task.say("a repeat", "重复的结果")
    if not decided.converged and not decided.open:
        return task.say("clean, to be confirmed", "无问题，待确认")
    return reason(decided.reason, task)


def place(finding: Finding) -> str:
    return ":".join(str(part) for part in (finding.file, finding.line) if finding.file and part)


def test_lines(tests: Tests, task: Task, most: int = 10) -> list[str]:
    lines = []
    for name, label in _TESTS.items():
        if ids := getattr(tests, name):
            more = f" (+{len(ids) - most})" if len(ids) > most else ""
            lines.append(f"{task.say(*label)}: {', '.join(ids[:most])}{more}")
    return lines


def spend(usage: Usage, task: Task) -> str:
    cost = task.say("cost unknown", "费用未知") if usage.cost is None else f"${usage.cost:.4f}"
    return task.say(
        f"{usage.calls} call(s), {usage.tokens:,} tokens, {cost}",
        f"{usage.calls} 次调用，{usage.tokens:,} 个 token，{cost}",
    )
