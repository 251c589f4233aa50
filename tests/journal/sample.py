"""A short run, and a writer to start as a process: `python -m tests.journal.sample`."""

import sys
from pathlib import Path

from arena.core.events import Concluded, Noted, Started
from arena.core.record import records
from arena.core.result import Result
from arena.core.task import Task
from arena.journal.journal import new_run_id
from arena.journal.opening import open_journal
from arena.settings import Home, Settings
from arena.workspace.project import Project


def note(text):
    return Noted(seat="solver", text=text)


def verdict(run):
    result = Result(run=run, status="approved", reason="converged")
    return Concluded(result=result, base="a" * 40, tree="b" * 40)


def record(journal, texts=("one", "two", "three"), run=None):
    log = journal.log(run or new_run_id())
    log.append(Started(command="run", task=Task("A task"), base="a" * 40))
    for text in texts:
        log.append(note(text))
    log.append(verdict(log.run), "verdict")
    return log


def count_up(journal, times):
    log = journal.log("counter")
    for _ in range(times):
        log.append_after(lambda events: note(str(len(events))))


def counted(journal):
    return [int(noted.text) for noted in records(journal.log("counter").events, Noted)]


if __name__ == "__main__":
    print("ready", flush=True)
    sys.stdin.read()
    opened = open_journal(Project(Path(sys.argv[1])), Settings(), Home.find())
    for _ in range(4):
        record(opened, map(str, range(10)))
        count_up(opened, 2)
