"""The board's names for the journal's values. One that it does not know is shown as it is."""

from arena.core.task import Task

_TERMS = {
    "status": {
        "approved": ("Approved", "通过"),
        "answered": ("Answered", "已回答"),
        "rejected": ("Rejected", "未通过"),
        "error": ("Could not judge", "无法判定"),
        "running": ("Running", "运行中"),
        "unfinished": ("Unfinished", "未完成"),
        "altered": ("Altered", "记录被改动"),
    },
    "reason": {
        "converged": ("converged", "已收敛"),
        "checks_failed": ("checks failed", "检查未通过"),
        "tampering": ("tampering", "干扰评判"),
        "no_change": ("no change", "没有改动"),
        "findings": ("findings stand", "问题未解决"),
        "stuck": ("stuck", "陷入僵局"),
        "gave_up": ("gave up", "已放弃"),
        "budget": ("out of budget", "预算用尽"),
        "reviewer": ("no review", "缺少评审"),
        "provider": ("provider failed", "模型服务故障"),
        "environment": ("stopped", "已中止"),
    },
    "proof": {
        "fixed": ("fixed", "已修复"),
        "held": ("held", "保持通过"),
        "none": ("no proof", "无证明"),
    },
    "tier": {
        "simple": ("simple", "简单"),
        "medium": ("medium", "中等"),
        "complex": ("complex", "复杂"),
    },
    "step": {
        "baseline": ("Checking the starting point", "正在检查初始状态"),
        "solve": ("The solver is at work", "执行者正在工作"),
        "check": ("Running the checks", "正在运行检查"),
        "review": ("Under review", "正在评审"),
        "plan": ("Planning", "正在规划"),
        "answer": ("Answering", "正在回答"),
    },
    "progress": {
        "done": ("done", "已完成"),
        "busy": ("under way", "进行中"),
        "waiting": ("waiting", "等待中"),
        "failed": ("unfinished", "未完成"),
    },
    "rung": {
        "fresh": ("a fresh attempt", "重新尝试"),
        "role": ("another role", "更换角色"),
        "model": ("a stronger model", "换用更强的模型"),
        "tier": ("a higher tier", "升级流程"),
        "stuck": ("stuck", "陷入僵局"),
    },
    "standing": {
        "confirmed": ("confirmed", "已证实"),
        "opinion": ("opinion", "意见"),
        "refuted": ("refuted", "已推翻"),
        "dropped": ("dropped", "未定位"),
    },
    "tests": {
        "broken": ("Broken", "被破坏"),
        "missing": ("Missing", "缺失"),
        "still_failing": ("Still failing", "仍然失败"),
        "flaky": ("Flaky", "不稳定"),
        "fixed": ("Fixed", "已修复"),
    },
    "change": {
        "added": ("new", "新增"),
        "deleted": ("deleted", "已删除"),
        "renamed": ("renamed", "重命名"),
        "mode": ("mode changed", "权限变更"),
    },
    "level": {
        "pending": ("pending", "待处理"),
        "ready": ("ready", "可提交"),
        "needs-review": ("needs review", "待复核"),
        "rejected": ("rejected", "已排除"),
        "hit": ("hit", "命中"),
    },
    "outcome": {
        "accepted": ("accepted", "正确"),
        "wrong": ("wrong", "错误"),
        "duplicate": ("duplicate", "重复"),
        "refused": ("refused", "未受理"),
        "unknown": ("unknown", "结果未知"),
        "unseen": ("unseen", "平台无记录"),
    },
}


def term(group: str, name: str, reader: Task) -> str:
    return reader.say(*_TERMS[group].get(name, (name, name)))
