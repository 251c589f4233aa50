"""Small role libraries with the irregularities of published ones."""

from arena.roles.importing.adding import add
from arena.roles.library import Library
from arena.settings import Home
from tests.support.project import Repo


def role(name, description, body="", extra=""):
    return f"---\nname: {name}\ndescription: {description}\n{extra}---\n{body}\n"


def _craft(name, description, body):
    return role(name, description, f"## Mission\n{description}\n{body}\n\n## Rules\n{body}")


CRAFTS = {
    "engineering/database-tuner.md": _craft(
        "Database Tuner",
        "Speeds up slow SQL queries with indexes and query plans.",
        "Read the Postgres query plan. Replace a sequential scan of a large table with an index.",
    ),
    "engineering/firmware-engineer.md": _craft(
        "Firmware Engineer",
        "Writes firmware for microcontrollers and sensors.",
        "Keep interrupt handlers short. Feed the watchdog. Measure the battery drain of the chip.",
    ),
    "legal/contract-lawyer.md": _craft(
        "Contract Lawyer",
        "Reviews contracts for legal risk.",
        "Check each clause on liability, penalty and termination before the agreement is signed.",
    ),
    "people/recruiter.md": _craft(
        "Recruiter",
        "Finds and interviews candidates for open jobs.",
        "Screen each resume, plan the interview and negotiate the salary offer.",
    ),
    "finance/tax-adviser.md": _craft(
        "税务顾问",
        "负责企业所得税、增值税的申报与筹划。",
        "核对发票，计算应纳税额，按时申报，合理利用税收优惠和抵扣。",
    ),
    "games/level-designer.md": _craft(
        "关卡设计师",
        "设计游戏关卡的地图、敌人和难度曲线。",
        "引导玩家探索地图，安排敌人与战斗节奏，反复试玩并调整难度。",
    ),
}

ODD_BODY = "Use {{ secret }}, {% raw %} and ${HOME}.\n\n---\n\nAfter the rule.\x08"
ODD = {
    "ci/release.md": role("CI/CD & Release", "Ships builds: fast, and often", ODD_BODY),
    "one/agents/debugger.md": role(
        "debugger", "Finds faults", "Bisect.", "tools: Read, Grep, WebFetch\nmodel: inherit\n"
    ),
    "two/agents/debugger.md": role("debugger", "Finds faults", "Bisect.", "tools: [Edit, Bash]\n"),
    "README.md": role("Readme", "Not a role"),
    "guide.md": "# A guide\n\n---\nname: sample\ndescription: Not at the start\n---\n",
    "one/SKILL.md": role("Skill", "Not a role"),
    "one/commands/ship.md": role("Command", "Not a role"),
    "integrations/editor/release.md": role("Copy", "Not a role"),
}
ODD_IDS = ("release", "one/debugger", "two/debugger")


def folder(path, files):
    return Repo(path, git=False).write(files).path


def library(project=None):
    files = {f".arena/{name}": text for name, text in (project or {}).items()}
    saved = {name: t if isinstance(t, bytes) else t.encode() for name, t in files.items()}
    return Library.load(Home.find(), saved)


def added(path, files, words_only=True):
    add(Home.find(), str(folder(path, files)), words_only=words_only)
    return library()


def savings(text):
    """The same file as editors on other systems save it."""
    windows = text.replace("\n", "\r\n")
    return [
        windows.encode(),
        windows.encode("utf-8-sig"),
        windows.encode("utf-16"),
        f"\n\n{text}".encode(),
        text.replace("\n", "  \n").encode(),
        text.replace(" ", "\xa0").encode(),
        text.rstrip("\n").encode(),
    ]
