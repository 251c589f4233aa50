"""The project in the fixtures. It is in shell, so it needs no path of any machine."""

from tests.support.cast import NO_FINDINGS, company, writing

TASK = "double.sh must print twice its argument."
CHECK = "sh tests/check.sh"
FAULTY, WRONG, RIGHT = (f"echo $(($1 {change}))\n" for change in ("+ 2", "+ 3", "* 2"))
MENDS = ("--solver-cmd", writing({"double.sh": RIGHT}), "--reviewer-cmd", NO_FINDINGS)
ASKS = f"{MENDS[1]}; echo 'ASK: May it take whole numbers only?'"
BATCH = ("batch", "tasks.txt", "--check", CHECK, "--protect", "tasks.txt", *MENDS)

ROLE = """---
role_id: notes-reviewer
name: Notes reviewer
name_zh: 笔记评审
extends: reviewer
version: 3
description: Reads the team's notes.
duties:
  - Notes must be finished, and hold no TODO.
checklist:
  - Every note says who it is for.
tools: [read, search]
placeholders:
  readers: operators
---
You are the {{ name }}. Judge notes as {{ readers }} would read them.
"""
FILES = {
    "double.sh": FAULTY,
    "tests/check.sh": """echo 1..2
failed=0
expect() {
  if [ "$(sh double.sh "$2")" = "$3" ]; then echo "ok - $1"; else echo "not ok - $1"; failed=1; fi
}
expect small 2 4
expect large 21 42
exit $failed
""",
    "tasks.txt": f"{TASK}\nMake double.sh multiply by two.\n",
    "arena.toml": """# Each spelling that a project may use.
max-rounds = 6
max_cost = 1.5
check_timeout = 120
protect = "LICENSE"
allow_failing = ["*slow*"]
""",
    ".arena/roles/notes-reviewer.md": ROLE,
    ".arena/roles/matrix.toml": """[kinds.writing]
reviewers = ["notes-reviewer"]
specialists = ["style-reviewer"]

[cues]
style-reviewer = ["handbook"]
""",
}
OWN_SETTINGS = """tool_calls = true
allow_env = ["DATABASE_*"]

[prices."openai:scripted"]
input = 0.5
output = 2.0

[project."{project}"]
max_tokens = 900000
no-sandbox = false
"""
IMPORTED = """---
name: Shell tuner
description: Makes shell scripts quick.
tools: Read, Edit
---
You profile shell scripts, and remove needless processes.
"""


def part(name, **more):
    return {"id": name, "goal": f"GOAL-{name}", "files": [f"{name}.md"], **more}


def team(reviewer=None, otherwise=None, **seats):
    """A scripted model that plans two subtasks in turn, and does what each asks for."""

    def solver(said):
        task = said.partition("## Task\n")[2].partition("\n\n## ")[0]
        own = [{f"{name}.md": f"Part {name}.\n"} for name in "ab" if f"GOAL-{name}" in task]
        return own[0] if own else otherwise or {"double.sh": RIGHT}

    plan = {"subtasks": [part("a", check="test -s a.md"), part("b", after=["a"])]}
    return company(solver=solver, planner=plan, reviewer=reviewer or {"findings": []}, **seats)
