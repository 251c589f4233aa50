"""A contest at one member's desk, driven in this process."""

from pathlib import Path

from arena.contest import records, review
from arena.contest.platforms.key import read_key
from arena.contest.platforms.practice import Penalties, Practice
from arena.contest.records import Rules
from arena.contest.scanning.scan import list_commits, scan_batch
from arena.contest.store import Contest
from arena.contest.submission.gate import SubmissionGate
from arena.contest.view import overview
from arena.journal.journal import Journal
from arena.journal.keys import Keys
from arena.settings import Home
from arena.trace.repository import Repository
from tests.drills.contest_story import tell, write_key


class World:
    """Two modules, each with two real faults and a decoy. It is scanned once, and then copied."""

    def __init__(self, folder):
        self.folder = folder
        self.facts = tell(folder / "repo", ("alpha", "beta"), chores=6)
        self.repo = Repository(folder / "repo", Home(folder, folder, folder))
        self.key_file = write_key(folder / "key.jsonl", self.facts)
        self.key = read_key(self.key_file, self.repo, "base")
        self.keys = Keys(folder / "keys")
        baseline = self.repo.resolve("base")
        self.rules = Rules(
            repo=str(self.repo.path), baseline=baseline, platform="practice", address=""
        )
        contest = self.blank(folder / "scanned.db")
        while scan_batch(contest, self.repo):
            pass
        self.scanned = list(contest.events[2:])

    def blank(self, file, **rules):
        contest = Contest(Journal.open(file, self.keys))
        contest.record(lambda _: Rules(**{**vars(self.rules), **rules}))
        list_commits(contest, self.repo)
        return contest

    def id(self, module, kind):
        return self.facts[module, kind]["fix"][:12]


class Counted:
    """A platform that notes what reaches it. `trouble` stands between it and the gate."""

    def __init__(self, inner):
        self.inner, self.received, self.trouble, self.down = inner, [], None, None

    def snapshot(self):
        if self.down:
            raise self.down
        return self.inner.snapshot()

    def submit(self, submission):
        trouble, self.trouble = self.trouble, None
        return trouble(submission) if trouble else self.deliver(submission)

    def deliver(self, submission):
        self.received.append(submission)
        return self.inner.submit(submission)


class Killed(BaseException):
    """Like kill -9, it gets past every handler in the gate."""


class Table:
    def __init__(self, world, folder: Path, platform=None, penalties=None, clock=None, **rules):
        folder.mkdir(exist_ok=True)
        self.world, self.file = world, folder / "journal.db"
        self.contest = world.blank(self.file, **rules)
        shapes = {s.EVENT: s for s in (records.Lease, records.Sifted, records.Traced)}
        for event in world.scanned:
            self.contest.record(lambda _, event=event: event.read(shapes[event.kind]))
        if platform is None:
            practice = Practice(folder / "practice.json", *filter(None, [clock]))
            practice.create(world.key, penalties or Penalties())
            platform = Counted(practice)
        self.platform = platform
        self.restart()

    def restart(self, **options):
        """A new process would know only what the journal holds."""
        self.contest = Contest(Journal.open(self.file, self.world.keys))
        self.gate = SubmissionGate(
            self.contest, self.platform, self.file.with_name("lock"), **options
        )
        return self

    def submit(self, module, kind, level=None, **options):
        return self.gate.submit(self.world.id(module, kind), level, **options)

    def outcome(self, module, kind):
        decision = self.submit(module, kind)
        assert decision.attempt, decision.refusals
        return decision.attempt.outcome

    def codes(self, module, kind, level=None):
        before = len(self.platform.received)
        decision = self.submit(module, kind, level)
        assert decision.attempt is None and len(self.platform.received) == before
        return {refusal.code for refusal in decision.refusals}

    def candidate(self, module, kind):
        return review.find(self.contest.read(), self.world.id(module, kind))

    def states(self, module, kind):
        return [level.state for level in self.candidate(module, kind).levels]

    def approve(self, module, kind, level, answer):
        return review.approve(self.contest, self.world.id(module, kind), level, answer, "I read it")

    def crash(self, module, kind, delivered):
        def die(submission):
            if delivered:
                self.platform.deliver(submission)
            raise Killed

        self.platform.trouble = die
        try:
            self.submit(module, kind)
        except Killed:
            return self.restart()
        raise AssertionError("the gate refused")

    @property
    def view(self):
        return overview(self.contest.read())
