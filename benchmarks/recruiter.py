"""What a model makes of the shortlist: `python -m benchmarks.recruiter TASKS --base-url URL`.

It uses the libraries of your Arena home, and tasks as `benchmarks.hiring` reads them.
"""

import argparse
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import cast

from arena.agents.judging.inquiry import ModelRespondent
from arena.agents.recruiter import pick
from arena.core.protocols import Desk
from arena.core.text import estimate_tokens, one_line
from arena.engine import team as teams
from arena.engine.guidance import Guidance
from arena.engine.hiring import RECRUITER, candidates
from arena.models.registry import open_model
from arena.settings import Home, Settings
from benchmarks.hiring import Case, read_cases
from tests.conftest import clear_providers

# The recruiter is given no tools, so it needs no files.
NO_FILES = cast(Desk, SimpleNamespace(note=print))


def outcome(case: Case, role: str) -> str:
    if not role:
        return "nobody"
    return "right" if role.rpartition("/")[2] in case.accept else "another"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--base-url", required=True, help="a server of yours on loopback")
    parser.add_argument("--model", default="openai:recruiter")
    given, home = parser.parse_args(), Home.find()
    clear_providers()
    settings = Settings(model=given.model, base_url=given.base_url, request_timeout=7200)
    model, guidance = open_model(given.model, settings, home, print), Guidance(home, {})
    counts: Counter[str] = Counter()
    for case in read_cases(given.tasks):
        if not (shortlist := candidates(guidance.library, case.task)):
            counts["empty shortlist"] += 1
            continue
        role = teams.prompt(guidance, RECRUITER, case.task, model)
        hired = pick(ModelRespondent(model), NO_FILES, role, case.task, shortlist)
        counts[f"the model hires: {outcome(case, hired.role)}"] += 1
        counts[f"the first listed: {outcome(case, shortlist[0].id)}"] += 1
        counts["a right one is listed"] += any(outcome(case, c.id) == "right" for c in shortlist)
        for name, choice in (("picked", hired), ("whole", None)) if hired.role else ():
            prompt = teams.prompt(guidance, f"coder+{hired.role}", case.task, model, choice)
            counts[f"tokens of role, {name}"] += estimate_tokens(prompt)
        print(one_line(case.task.text, 50), "→", hired.role or "nobody", hired.why, flush=True)
    for name in sorted(counts):
        print(f"{name}: {counts[name]}")


if __name__ == "__main__":
    main()
