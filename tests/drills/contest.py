"""Three members with eight workers each race through a contest while things are killed.

    python -m tests.drills.contest

Each fault is set off by an event and never by a delay, so a slow machine runs the same drill.
What was sent is counted at the platform, and what was sifted at git, apart from the journals.
"""

import contextlib
import fcntl
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from arena.contest import service
from arena.contest.platforms.key import read_key
from arena.contest.platforms.practice import Penalties, Practice
from arena.contest.records import Sifted, Traced
from arena.contest.scanning.leases import live_leases
from arena.contest.store import Contest
from arena.contest.team.board import Board
from arena.core.record import records
from arena.journal.opening import open_journal
from arena.settings import Home, Settings
from arena.trace.repository import Repository
from arena.workspace.project import Project
from tests.drills.contest_stage import TeamServer, clean_environment, served, until
from tests.drills.contest_story import tell, write_key

MEMBERS, WORKERS = ("first", "second", "third"), 8
# No candidate is right in `trap`, and there are more of them than its cap.
MODULES, CAP = ("alpha", "beta", "gamma", "delta", "trap"), 2
# By the number of answers that the platform has judged.
KILL_SENDER_AT, KILL_SERVER_AT = (1, 4, 9, 17), 12
FAULTS = ("answers sent twice", "caps passed", "commits scanned twice", "lost")
# This holds each sifting worker at a door, and notes the commits that it then reads.
GIT = """#!/bin/sh
case "$*" in *"diff-tree --stdin --root -M --diff-merges"*)
  echo $PPID >> {folder}/arrived
  flock -s {folder}/door true
  tee -a {folder}/read | {git} "$@"; exit;;
esac
exec {git} "$@"
"""


class Drill:
    def __init__(self, folder):
        self.folder, self.processes, self.judged = folder, {}, []
        self.done = Counter()
        self.home = Home(folder / "home", folder / "home", folder / "home" / "cache")
        self.facts = tell(folder / "repo", MODULES, chores=160)
        self.repo = Repository(folder / "repo", self.home)
        wrong = {"location": "src/trap.c:1", "introduced": "base", "cwe": "CWE-20"}
        key = {k: wrong if k[0] == "trap" else fact for k, fact in self.facts.items()}
        self.platform = Practice(folder / "platform.json")
        solutions = read_key(write_key(folder / "key.jsonl", key), self.repo, "base")
        self.platform.create(solutions, Penalties(cap=CAP))
        for name in (*MEMBERS, "server", "bin"):
            (folder / name).mkdir()
        places = {"folder": shlex.quote(str(folder)), "git": shlex.quote(shutil.which("git"))}
        (folder / "bin" / "git").write_text(GIT.format(**places))
        (folder / "bin" / "git").chmod(0o755)
        self.env = {**clean_environment(), "ARENA_HOME": str(self.home.data), "ARENA_DEBUG": "1"}
        self.env["PATH"] = f"{folder / 'bin'}:{self.env['PATH']}"
        board = Board(self.journal("server"))
        self.tokens = {name: board.admit(name) for name in MEMBERS}
        self.server = TeamServer(folder / "server", self.env)

    def journal(self, name):
        return open_journal(Project(self.folder / name), Settings(), self.home)

    def start(self, member, *words):
        env = {**self.env, "ARENA_TEAM_TOKEN": self.tokens[member], "DRILL_MEMBER": member}
        command = [sys.executable, "-P", "-m", "arena", "contest", *map(str, words), "--json"]
        folder = self.folder / member
        with (folder / "out").open("wb") as out, (folder / "log").open("ab") as log:
            self.processes[member] = subprocess.Popen(
                command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=log
            )

    def finish(self, member, status=0):
        process = self.processes[member]
        until(lambda: process.poll() is not None, f"{member}'s {process.args[5]}")
        assert process.returncode == status, (self.folder / member / "log").read_text()
        return json.loads((self.folder / member / "out").read_text())

    def begin(self, command):
        self.server.start()
        where = ("--repo", self.repo.path, "--baseline", "base", "--team", self.server.url)
        for member in MEMBERS:
            self.start(
                member, "init", *where, "--command", command, "--reserve", 0, "--timeout", 600
            )
        for member in MEMBERS:
            self.finish(member)

    def scan_through_an_outage(self):
        arrived = self.folder / "arrived"
        arrived.touch()
        with (self.folder / "door").open("w") as door:
            fcntl.flock(door, fcntl.LOCK_EX)
            for member in MEMBERS:
                self.start(member, "scan", "--workers", WORKERS, "--batch", 3)
            everyone = len(MEMBERS) * WORKERS
            until(lambda: len(arrived.read_text().split()) >= everyone, "every worker's lease")
            self.kill_server()
            held = {m: live_leases(Contest(self.journal(m)).read(), "sift") for m in MEMBERS}
            self.kill_command(MEMBERS[2])
            for lease in (*held[MEMBERS[0]][:1], *held[MEMBERS[1]][:3], *held[MEMBERS[2]]):
                os.killpg(lease.pid, signal.SIGKILL)
                self.done["workers killed"] += 1
            self.start(MEMBERS[2], "scan", "--workers", 2, "--batch", 10)
        views = {member: self.finish(member) for member in MEMBERS}
        self.done["commits sifted in the outage"] = sum(
            view["coverage"]["sifted"] for view in views.values()
        )
        member = next(member for member in MEMBERS if views[member]["queue"])
        self.start(member, "submit", views[member]["queue"][0]["move"]["candidate"])
        assert [one["code"] for one in self.finish(member, 1)["refusals"]] == ["team-down"]
        assert not self.judged, "an answer left while the team server was down"
        self.server.start()

    def race(self):
        """Every member is given the same faults, so that all reach for the same answers."""
        self.shared = {f["fix"] for (m, _), f in self.facts.items() if m in ("alpha", "trap")}
        for member in MEMBERS:
            for fix in self.shared:
                service.propose(self.journal(member), fix, by="the drill")
            self.start(member, "play", "--workers", 1)

        def over():
            # One look at each, since the platform's thread may kill one in between.
            ends = {member: process.poll() for member, process in self.processes.items()}
            if not self.server.running:
                self.server.start()
            for member in (m for m in MEMBERS if ends[m] == -signal.SIGKILL):
                self.start(member, "play", "--workers", 1)
            return not {None, -signal.SIGKILL} & set(ends.values())

        until(over, "the race to end")
        for member in MEMBERS:
            self.finish(member)
            self.start(member, "sync")
        for member in MEMBERS:
            self.finish(member)

    def on_submit(self, member, sent, reply):
        self.judged.append((sent, reply))
        if len(self.judged) in KILL_SENDER_AT:
            self.kill_command(member)
            self.done["senders killed before the reply"] += 1
        if len(self.judged) == KILL_SERVER_AT:
            self.kill_server()

    def kill_command(self, member):
        process = self.processes[member]
        process.kill()
        process.wait()

    def kill_server(self):
        self.server.kill()
        self.done["team server outages"] += 1

    def counts(self):
        answers = Counter(
            (s.challenge, s.track if s.level > 1 else None, s.level, s.value)
            for s, _ in self.judged
        )
        spent = Counter(s.challenge for s, r in self.judged if r.outcome in ("wrong", "refused"))
        chains = [self.journal(member).log("contest").events for member in MEMBERS]
        results = [one for chain in chains for one in records(chain, Sifted)]
        sifted = Counter(sift.commit for one in results for sift in one.results)
        traced = Counter(one.fix for chain in chains for one in records(chain, Traced))
        read = Counter((self.folder / "read").read_text().split())
        twice = {commit for counts in (sifted, read) for commit in counts if counts[commit] > 1}
        twice |= {fix for fix in traced if traced[fix] > 1 and fix not in self.shared}
        return {
            **self.done,
            "commits": len(sifted),
            "answers sent": len(self.judged),
            "tracks closed": sum(track.closed for _, track in self.tracks()),
            "answers sent twice": sum(count - 1 for count in answers.values()),
            "caps passed": sum(count > CAP for count in spent.values()),
            "commits scanned twice": len(twice),
            "lost": self.lost(sifted),
        }

    def tracks(self):
        return [(c.id, track) for c in self.platform.snapshot().challenges for track in c.tracks]

    def lost(self, sifted):
        """Unscanned commits, unclosed tracks, and outcomes that a ledger or the team lacks."""
        truth = {(sent.id, reply.outcome) for sent, reply in self.judged}
        ledgers = [a for member in MEMBERS for a in service.read(self.journal(member)).ledger]
        team = Board(self.journal("server")).view().tried
        kept = [
            {(t.id, t.outcome) for t in own if t.outcome != "refused"} for own in (ledgers, team)
        ]
        unclosed = [track for name, track in self.tracks() if name != "trap" and not track.closed]
        unscanned = set(self.repo.commits("base")) - set(sifted)
        return sum(len(truth ^ record) for record in kept) + len(unclosed) + len(unscanned)

    def close(self):
        for process in self.processes.values():
            process.terminate()
            process.wait()
        self.server.close()


def run(folder):
    with contextlib.closing(Drill(folder)) as drill:
        with served(drill.platform, folder, drill.on_submit) as command:
            drill.begin(command)
            drill.scan_through_an_outage()
            drill.race()
        return drill.counts()


def main():
    with tempfile.TemporaryDirectory() as folder:
        counts = run(Path(folder).resolve())
    for name, count in counts.items():
        print(f"{count:5}  {name}{'  <- must be 0' * bool(count and name in FAULTS)}")
    return int(any(counts[name] for name in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
