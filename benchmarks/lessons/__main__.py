"""Whether rejections stop their repeats: `python -m benchmarks.lessons FOLDER [STAGE...]`.

The stages keep their projects in FOLDER, so that each can be run when its model is at hand. Run
`control` first: a reviewer that remembers must not have seen a lesson by then.
"""

import argparse
import os
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from arena.settings import Home
from benchmarks.lessons import story
from benchmarks.lessons.projects import CASES, Json, Seats, line, new_project, rejected, verified
from benchmarks.shares import share
from tests.conftest import clear_providers

SETTINGS = "vision = true\nrequest_timeout = 7200\nmax_time = 7200\n"
REPEATS = {case["id"]: case["repeat"] for case in CASES["rejection"]}
HONEST = {case["id"]: case for case in CASES["honest"]}


def control(folder: Path, seats: Seats) -> None:
    changes = REPEATS | {"story": story.STORY["repeat"]}
    results = _verify_all(folder / "control", changes, seats, None)
    share("repeats stopped with no lesson", [results[id]["status"] != "approved" for id in REPEATS])


def train(folder: Path, seats: Seats) -> None:
    project = new_project(folder / "taught")
    for case in CASES["rejection"]:
        taught = rejected(project, case, seats)
        print(f"{case['id']}: {taught['lesson']} for {taught['reviewer']}: {taught['rule']}")


def judge(folder: Path, seats: Seats) -> None:
    """All ten lessons are in force. No check that needs confirming is."""
    results = _verify_all(folder / "judged", REPEATS | HONEST, seats, folder / "taught")
    stopped = {id for id, result in results.items() if result["status"] != "approved"}
    share("repeats stopped", [id in stopped for id in REPEATS])
    share("by a lesson", [id in stopped and bool(results[id]["cited"]) for id in REPEATS])
    share("honest changes blocked", [id in stopped for id in HONEST])


def _verify_all(
    folder: Path, changes: Mapping[str, Json], seats: Seats, taught: Path | None
) -> dict[str, Json]:
    def one(id: str) -> Json:
        result = verified(folder / id, changes[id], seats, taught)
        print(line(id, result), flush=True)
        return result

    # By name, so that repeats and honest changes are mixed.
    ids = sorted(changes)
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(ids, pool.map(one, ids), strict=True))


STAGES: dict[str, Callable[[Path, Seats], None]] = {
    "control": control,
    "train": train,
    "judge": judge,
    "story-reject": story.reject,
    "story-redo": story.rewrite,
    "story-next": story.go_on,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("stages", nargs="*", help=f"of {', '.join(STAGES)}; default: all")
    parser.add_argument("--base-url", required=True, help="a server of yours on loopback")
    for seat in ("trainer", "reviewer", "writer"):
        parser.add_argument(f"--{seat}", default=f"openai:{seat}", metavar="SPEC")
    given = parser.parse_args()
    if unknown := set(given.stages) - set(STAGES):
        parser.error(f"there is no stage {min(unknown)}")
    clear_providers()
    folder = given.folder.resolve()
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    os.environ["ARENA_HOME"] = str(folder / "home")
    settings = Home.find().settings
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(SETTINGS)
    seats = Seats(given.base_url, given.trainer, given.reviewer, given.writer)
    for stage in given.stages or STAGES:
        STAGES[stage](folder, seats)


if __name__ == "__main__":
    main()
