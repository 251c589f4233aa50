"""`make drill-kills`: kills `run`, `answer`, `apply`, `verify`, `reject` and `batch` at random
moments, goes on as a user would, and counts what was repeated, half done or lost."""

import argparse
import contextlib
import json
import os
import random
import resource
import sqlite3
import sys
import tempfile
import threading
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from tests.conftest import clear_providers
from tests.drills.forks import KILLED, Forks
from tests.support.cast import seat
from tests.support.project import Repo
from tests.support.scripted import Scripted, call, text, text_of

COMMANDS = ("run", "answer", "apply", "verify", "reject", "batch")
FAULTS = (
    "finished calls repeated",
    "trees half applied",
    "edits lost",
    "journals that fail their audit",
    "commands that ended otherwise than unkilled",
)
NAMES = [f"data/{number % 4}/{number}.txt" for number in range(40)]
BODY = "".join(f"line {number}\n" for number in range(6))
TASK = "Change the first line of every file under data/ from old to new."
CHECK = "! grep -rq old data"
REWRITE = "sed -i s/old/new/ data/*/*.txt && rm -f gone.txt && mkdir -p made && echo x > made/x.txt"
ANSWER = "Also write notes/done.txt."


class Model:
    """Numbers each reply in its count of tokens, so that the journal shows which were kept."""

    def __init__(self):
        self.replies = defaultdict(list)
        self._lock, self._count = threading.Lock(), 0

    def __call__(self, body):
        step, answer = self._answer(seat(body), text_of(body), body["messages"])
        with self._lock:
            self._count += 1
            self.replies[step].append(self._count)
            return replace(answer, usage=(1, self._count))

    def _answer(self, who, said, messages):
        topic = next((t for t in ("row-a", "row-b", "Look again", ANSWER) if t in said), "")
        turn = sum(message["role"] == "tool" for message in messages)
        if who == "solver":
            path = "notes/done.txt" if topic == ANSWER else f"notes/{topic}.txt"
            first = call("write", path=path, content="Done.\n")
            turns = [first, text("Done.")]
            if not topic:
                turns = [call("run", command=REWRITE), call("ask", question="Is that all?")]
            return (who, topic, turn), turns[min(turn, 1)]
        advice = {"reviewer": "style-reviewer", "check": None}
        # After the rejection the trained reviewer joins, and its call is no repeat of the chief's.
        role = said[:40]
        return (who, role, topic, "+Done." in said), text(
            advice if who == "trainer" else {"findings": []}
        )


class Story:
    """One project's day. Each command is killed until it gets through, or has had its share."""

    def __init__(self, drill, folder, server):
        self.drill, self.counts, self.random = drill, drill.counts, drill.random
        self.repo, self.server = Repo(folder), server
        self.repo.commit({**dict.fromkeys(NAMES, f"old\n{BODY}"), "gone.txt": "gone\n"})
        self.first = self.repo.git("rev-parse", "HEAD")
        self.edits = []

    def play(self):
        flags = (*self.server.flags, "--tier", "medium")
        self.recorded("run", 1, "run", TASK, "--check", CHECK, *flags)
        (run,) = self.query("SELECT run FROM runs")
        self.until_done("answer", 0, lambda: self.answer(run))
        self.applying(run)
        look = ("--task", "Look again", "--check", CHECK, *self.server.flags)
        self.recorded("verify", 0, "verify", *look)
        reject = ("reject", run, "The notes are too short")
        self.until_done("reject", 0, lambda: ("list",) if self.count("judged") else reject)
        self.repo.write({"tasks.txt": "Write the note row-a\nWrite the note row-b\n"})
        self.until_done("batch", 0, lambda: ("batch", "tasks.txt", "--check", "true", *flags))
        self.expect(self.count("verdict") == 4 and self.count("judged") == 1, "the record")
        self.counts["journals audited"] += 1
        self.fault(3, self.arena("audit").status != 0, "audit")
        self.look_at_files()
        self.count_repeats()

    def answer(self, run):
        is_given = self.query("SELECT 1 FROM events WHERE data LIKE ?", f"%{ANSWER}%")
        return ("resume", run) if is_given else ("answer", run, ANSWER)

    def recorded(self, name, status, *words):
        before = self.count("started")
        self.until_done(
            name, status, lambda: ("resume", "last") if self.count("started") > before else words
        )

    def until_done(self, name, status, next_words):
        # A command that goes on where it stopped is cut more than once on its way.
        share = 1.0 if name == "reject" else 0.5
        while (ended := self.strike(name, next_words(), share)).status == KILLED:
            share *= 1.2
            self.edit()
        self.expect(ended.status == status, f"{name}: {ended}")

    def strike(self, name, words, share=1.0, counted_from=None):
        """Run the command, and kill it within its usual time if it is still owed a kill."""
        kind = (name, bool(counted_from))
        usual, delay = self.drill.seconds.get(kind), None
        if usual and self.drill.owed[name]:
            delay = self.random.uniform(0, usual * share)
        how = {"counted_from": counted_from, "whole_group": self.random.random() < 0.5}
        ended = self.arena(*words, kill_after=delay, **how)
        if ended.status == KILLED and delay is not None:
            self.drill.owed[name] -= 1
            self.counts[f"kills of {name}"] += 1
        self.drill.seconds.setdefault(kind, ended.seconds)
        return ended

    def applying(self, run):
        """Apply and undo in turn. Most kills come once the files have begun to change."""
        plan = self.repo.path / ".arena/applying/plan.json"
        for turn in range(self.drill.apply_turns):
            more = ["--undo"] if self.look_at_files() else ["--commit"] * (turn % 3 == 2)
            with self.editor() if turn % 2 else contextlib.nullcontext():
                late = plan if turn % 4 != 3 else None
                ended = self.strike("apply", ("apply", run, *more), counted_from=late)
            if ended.status == KILLED:
                self.counts["kills that left files to finish or undo"] += len(self.sides()) > 1
                self.edit()
            else:
                self.expect(ended.status == 0 or "keeps writing" in ended.err, f"apply: {ended}")
            is_recorded = self.arena("list", "--json").json[0]["applied"]
            self.fault(1, is_recorded != self.look_at_files(), "the journal and the files differ")
        self.expect(self.arena("apply", run).status == 0 and self.look_at_files(), "last apply")

    @contextlib.contextmanager
    def editor(self):
        stop, pause = threading.Event(), random.Random(self.random.random())

        def type_on():
            for _ in range(2):
                if not stop.wait(pause.uniform(0, self.drill.seconds.get(("apply", False), 0.2))):
                    self.edit(pause, in_place=True)

        (thread := threading.Thread(target=type_on)).start()
        yield
        stop.set()
        thread.join()

    def edit(self, dice=None, in_place=False):
        dice = dice or self.random
        file, line = self.repo.path / dice.choice(NAMES), f"my edit {len(self.edits)}.\n"
        if in_place or dice.random() < 0.5:
            with file.open("a") as stream:
                stream.write(line)
        else:
            file.with_suffix(".tmp").write_text(file.read_text() + line)
            file.with_suffix(".tmp").replace(file)
        self.edits.append((file, line))
        self.counts["edits saved"] += 1

    def sides(self):
        path = self.repo.path
        sides = {self.repo.read(name).startswith("new") for name in NAMES}
        return sides | {(path / "made/x.txt").exists(), not (path / "gone.txt").exists()}

    def look_at_files(self):
        """Count what is half done or lost, and say whether the patch is applied."""
        sides, repo = self.sides(), self.repo
        status = repo.git("status", "--porcelain", "-uall", "--no-renames", "--", ":!.arena")
        known = (*NAMES, "gone.txt", "made/x.txt", "notes/done.txt", "tasks.txt")
        strays = [row for row in status.splitlines() if row.split()[-1] not in known]
        staged = repo.git("diff", "--cached", "--name-only")
        is_commit_alone = repo.git("rev-parse", "HEAD") != self.first and sides == {False}
        self.fault(
            1, len(sides) > 1 or strays or staged or is_commit_alone, (sides, strays, staged)
        )
        for file, line in [edit for edit in self.edits if edit[1] not in edit[0].read_text()]:
            self.fault(2, True, (file, line))
            self.edits[self.edits.index((file, line))] = (file, "")
        return sides == {True}

    def count_repeats(self):
        """A call is finished once its reply is in the journal. One cut off is made again."""
        replies = self.query("SELECT data FROM events WHERE kind = 'replied'")
        kept = {json.loads(data)["reply"]["usage"]["output_tokens"] for data in replies}
        self.counts["calls finished"] += len(kept)
        for step, numbers in self.server.script.replies.items():
            for number in numbers[:-1]:
                self.fault(0, number in kept, step)
                self.counts["calls cut off, and made again"] += number not in kept

    def arena(self, *words, **how):
        return self.drill.forks.arena(*words, cwd=self.repo.path, **how)

    def count(self, kind):
        return len(self.query("SELECT 1 FROM events WHERE kind = ?", kind))

    def query(self, sql, *values):
        file = self.repo.path / ".arena/journal.db"
        with (
            contextlib.suppress(sqlite3.OperationalError),
            contextlib.closing(sqlite3.connect(f"file:{file}?mode=rw", uri=True)) as journal,
        ):
            return [row[0] for row in journal.execute(sql, values)]
        return []

    def expect(self, holds, detail):
        self.fault(4, not holds, detail)

    def fault(self, number, is_found, detail):
        if is_found:
            self.counts[FAULTS[number]] += 1
            print(f"{FAULTS[number]}: {detail}", file=sys.stderr)


class Drill:
    def __init__(self, forks, kills, seed):
        self.forks, self.random = forks, random.Random(seed)
        self.owed = Counter(COMMANDS[number % len(COMMANDS)] for number in range(kills))
        self.apply_turns = 4
        # How long each command took in the first story, where nothing is killed.
        self.seconds = {}
        self.counts = Counter(dict.fromkeys((f"kills of {name}" for name in COMMANDS), 0))


def drill(folder, kills, seed=0):
    with Forks() as forks:
        state, number = Drill(forks, kills, seed), 0
        while state.owed.total() and not state.counts[FAULTS[4]]:
            with Scripted(Model()) as server:
                Story(state, folder / str(number := number + 1), server).play()
    return {**state.counts, **{fault: state.counts[fault] for fault in FAULTS}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    clear_providers()
    with tempfile.TemporaryDirectory(prefix="arena-drill-") as folder:
        os.environ |= {"ARENA_HOME": f"{folder}/home", "ARENA_DEBUG": "1"}
        counts = drill(Path(folder), options.kills, options.seed)
    for name, count in counts.items():
        print(f"{count:6}  {name}")
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) + os.times().user
    print(f"{used / options.kills:6.2f}  processor seconds for each kill")
    return int(any(counts[fault] for fault in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
