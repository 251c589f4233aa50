"""`make drill-fleet`: a batch on three workers, while one is killed, one is frozen and woken, and
Postgres crashes. Each fault strikes while a model call is in flight."""

import argparse
import contextlib
import signal
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from arena.core import events as ev
from arena.core.record import latest, records
from tests.fleet import notes
from tests.fleet.servers import Postgres, Temporal, until
from tests.fleet.site import Site
from tests.support.scripted import Scripted

WORKERS = ("ash", "birch", "cedar")
FAULTS = ("killed", "frozen", "crashed")
KEY = "sk-drill-0123456789abcdef"


class Saboteur:
    """Stands in the model's place. It strikes at a review, when two calls are already paid for."""

    def __init__(self, postgres, runs):
        self.workers, self.struck = {}, {}
        self.senders = defaultdict(list)
        self._postgres, self._runs = postgres, runs
        self._lock = threading.Lock()

    def answer(self, worker, body):
        number, step = notes.step_of(body)
        with self._lock:
            self.senders[number, step].append(worker)
            reviews = sum(seen == "review" for _, seen in self.senders)
            is_due = len(self.struck) < 3 and reviews > self._runs * (len(self.struck) + 1) // 5
            is_down = worker in (victim for victim, _ in self.struck.values())
            if step == "review" and is_due and not is_down:
                self._strike(FAULTS[len(self.struck)], worker, number)
        return notes.answer(body)

    def _strike(self, fault, worker, number):
        if fault == "crashed":
            self._postgres.crash()
        else:
            self.workers[worker].signal(signal.SIGKILL if fault == "killed" else signal.SIGSTOP)
        self.struck[fault] = worker, number


def drill(site, runs, jobs):
    """Each count by its name, with the value that it must have (None: any)."""
    saboteur = Saboteur(site.postgres, runs)
    site.repo.write({"tasks.jsonl": notes.batch_file(range(runs))})
    with contextlib.ExitStack() as stack:
        for name in WORKERS:
            model = stack.enter_context(Scripted(partial(saboteur.answer, name)))
            flags = (*model.flags, "--jobs", jobs)
            saboteur.workers[name] = site.worker(name, *flags, OPENAI_API_KEY=KEY)
        for worker in saboteur.workers.values():
            worker.says("serves")
        batch = site.start("batch", "tasks.jsonl", "--fleet", "--json")
        patience = 240 + 10 * runs
        until(lambda: len(saboteur.struck) == 3 or _has_ended(batch), "the faults", patience)
        assert len(saboteur.struck) == 3, batch.err
        time.sleep(2)
        site.postgres.start()
        journal = site.run_store.journal
        sleeper, run = _wake_once_replaced(saboteur, journal)
        batch.wait(patience)
        until(lambda: f"{run} " in sleeper.err.rpartition(f"{run} claimed")[2], "the sleeper")
    return _counts(site, journal, saboteur, batch, runs)


def _has_ended(batch):
    return batch.process.poll() is not None


def _wake_once_replaced(saboteur, journal):
    name, number = saboteur.struck["frozen"]
    run = next(s.run for s in journal.summaries() if s.task == notes.task(number))
    until(lambda: latest(journal.events(run), ev.Claimed).worker != name, "a successor")
    saboteur.workers[name].signal(signal.SIGCONT)
    return saboteur.workers[name], run


def _counts(site, journal, saboteur, batch, runs):
    chains = [journal.events(line["run"]) for line in batch.json["tasks"] if line["run"]]
    verdicts = [len(records(events, ev.Concluded)) for events in chains]
    victims = {saboteur.struck[fault][0] for fault in ("killed", "frozen")}
    # What the model saw, whatever the journal says: only a victim's last call may come again.
    lost = [(number, w) for (number, _), senders in saboteur.senders.items() for w in senders[:-1]]
    unexcused = sum(count - (worker in victims) for (_, worker), count in Counter(lost).items())
    rows = journal.database.query(
        "SELECT data FROM events UNION ALL SELECT encode(data, 'escape') FROM blobs"
    )
    audit, applied = site.arena("audit", "--json").json, site.arena("apply", chains[-1][0].run)
    return {
        "runs": (len(chains), runs),
        "with exactly one verdict": (verdicts.count(1), runs),
        "approved": (batch.json["counts"].get("approved", 0), runs),
        "runs taken over": (sum(len(records(e, ev.Claimed)) > 1 for e in chains), None),
        "struck runs that their first worker finished": (_kept(saboteur, chains), 0),
        "model calls": (sum(map(len, saboteur.senders.values())), 3 * runs + len(lost)),
        "calls lost in flight and sent again": (len(lost), None),
        "finished calls repeated, by the model's count": (unexcused, 0),
        "finished calls repeated, by the journal's": (sum(map(_asked_again, chains)), 0),
        "chains that audit": (audit["audited"] - len(audit["problems"]), runs + 1),
        "rows that hold a provider's key": (sum(KEY in data for (data,) in rows), 0),
        "exit status of the batch": (batch.wait(), 0),
        "exit status of apply": (applied.status, 0),
    }


def _kept(saboteur, chains):
    struck = (saboteur.struck[fault] for fault in ("killed", "frozen"))
    return sum(latest(chains[number], ev.Claimed).worker == name for name, number in struck)


def _asked_again(events):
    answered = {event.key: event.seq for event in events if event.kind == ev.Replied.EVENT}
    asked = (event for event in events if event.kind == ev.Requested.EVENT)
    return sum(event.seq > answered.get(event.data["step"], event.seq) for event in asked)


def wrong(counts):
    return {name: pair for name, pair in counts.items() if pair[1] not in (None, pair[0])}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs, began = parser.parse_args().runs, time.monotonic()
    with (
        Postgres() as postgres,
        Temporal() as temporal,
        tempfile.TemporaryDirectory() as folder,
        Site(Path(folder), postgres, temporal, heartbeat_timeout=10) as site,
    ):
        counts = drill(site, runs, jobs=2)
    for name, (found, wanted) in counts.items():
        print(f"{found:>6}  {name}" + (f"  WRONG: must be {wanted}" * (name in wrong(counts))))
    print(f"{'FAILED' if wrong(counts) else 'Passed'} in {time.monotonic() - began:.0f} s.")
    return int(bool(wrong(counts)))


if __name__ == "__main__":
    sys.exit(main())
