"""How the fleet scales: `python -m benchmarks.fleet speed-up`, `writes` or `dispatch`.

Each starts its own Postgres, with every commit flushed to disk. The model is scripted.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from functools import partial
from pathlib import Path
from threading import Barrier

from arena.core.events import Noted
from arena.journal.journal import new_run_id
from arena.journal.opening import open_journal
from arena.settings import Home, Settings
from arena.workspace.project import Project
from tests.fleet import notes
from tests.fleet.servers import Postgres, Temporal, until
from tests.fleet.site import Site
from tests.support.scripted import Scripted

_EVENT = Noted(seat="solver", text=os.urandom(1000).hex())


def speed_up(runs: int, latency: float) -> None:
    print(f"{runs} runs of three calls, {latency:g} s a call, one run at a time on each worker")
    slow = partial(notes.answer, delay=latency)
    with Postgres() as postgres, Temporal() as temporal, Scripted(slow) as model:
        one, four = (_timed(postgres, temporal, model, workers, runs) for workers in (1, 4))
    print(f"four workers are {one / four:.2f} times as fast as one")


def _timed(postgres: Postgres, temporal: Temporal, model: Scripted, count: int, runs: int) -> float:
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder), postgres, temporal) as site:
        for worker in [site.worker(f"w{n}", *model.flags, "--jobs", 1) for n in range(count)]:
            worker.says("serves")
        # A worker lives for days, so what it imports for its first run is left out.
        site.repo.write({"warm.jsonl": notes.batch_file(range(count))})
        site.repo.write({"tasks.jsonl": notes.batch_file(range(runs))})
        assert site.arena("batch", "warm.jsonl", "--fleet").status == 0
        began = time.monotonic()
        report = site.arena("batch", "tasks.jsonl", "--fleet", "--json").json
        seconds = time.monotonic() - began
        assert report["counts"] == {"approved": runs}
        ((events, size),) = site.run_store.journal.database.query(
            "SELECT COUNT(*), SUM(length(data)) FROM events WHERE run = ?",
            report["tasks"][0]["run"],
        )
    print(f"{count} worker(s): {seconds:.1f} s; a run is {events} events, {size / 1000:.0f} kB")
    return seconds


def dispatch(runs: int) -> None:
    with (
        Postgres() as postgres,
        Temporal() as temporal,
        tempfile.TemporaryDirectory() as folder,
        Site(Path(folder), postgres, temporal) as site,
    ):
        site.repo.write({"tasks.jsonl": notes.batch_file(range(runs))})
        query = site.run_store.journal.database.query
        asked = "SELECT COUNT(*), MAX(time) - MIN(time) FROM events WHERE kind = 'dispatched'"
        site.start("batch", "tasks.jsonl", "--fleet")
        until(lambda: query(asked)[0][0] == runs, "the orders")
        print(f"one submitter places {(runs - 1) / query(asked)[0][1]:.0f} runs a second")


def writes(seconds: float) -> None:
    print("signed, chained and committed events of 2 kB; each writer is a process")
    with Postgres() as postgres:
        for name, url in (("SQLite", None), ("Postgres", postgres.url)):
            for writers in (1, 4, 16):
                before = _server_seconds(postgres)
                count = _write_together(url, writers, seconds)
                line = f"{name:<9}{writers:>3} writer(s) {count / seconds:>7.0f} a second"
                used = (_server_seconds(postgres) - before) / count
                print(line + (f", {used * 1000:.2f} ms of the server's CPU each" if url else ""))


def _write_together(url: str | None, writers: int, seconds: float) -> int:
    spawning = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, spawning.Manager() as manager:
        orders = (Path(folder), url, manager.Barrier(writers), seconds)
        with spawning.Pool(writers) as pool:
            return sum(pool.starmap(_write, [orders] * writers, chunksize=1))


def _write(folder: Path, url: str | None, start: Barrier, seconds: float) -> int:
    journal = open_journal(Project(folder), Settings(journal_url=url), Home(folder, folder, folder))
    log = journal.log(new_run_id())
    start.wait()
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        log.append(_EVENT)
    journal.close()
    return len(log.events)


def _server_seconds(postgres: Postgres) -> float:
    """The CPU time of the sessions that have ended."""
    sessions = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'arena'"
    until(lambda: not postgres.query(sessions), "the sessions to end")
    time.sleep(0.5)
    fields = Path(f"/proc/{postgres.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("speed-up", "writes", "dispatch"))
    parser.add_argument("--runs", type=int, default=24)
    parser.add_argument("--latency", type=float, default=2.0, help="seconds for each model call")
    parser.add_argument("--seconds", type=float, default=5.0, help="for each count of writes")
    given = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    if given.what == "speed-up":
        speed_up(given.runs, given.latency)
    elif given.what == "writes":
        writes(given.seconds)
    else:
        dispatch(given.runs)


if __name__ == "__main__":
    main()
