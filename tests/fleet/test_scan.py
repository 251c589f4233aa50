import signal
import threading

from arena.contest.records import Lease
from arena.core.record import records
from tests.drills import contest_story
from tests.fleet.servers import until
from tests.support.scripted import Scripted, text


def test_a_scan_on_workers_without_the_repository_outlives_one_of_them(site):
    source = site.folder / "studied.git"
    facts = contest_story.tell(source, ["alpha"], chores=6)
    key = contest_story.write_key(site.folder / "key.jsonl", facts)
    start = ("contest", "init", "--repo", source, "--baseline", "base", "--practice", key)
    assert site.arena(*start).status == 0
    asked = threading.Event()

    def never(_):
        asked.set()
        return text("", delay=600)

    with Scripted(never) as silent, Scripted(["I have nothing to add."]) as model:
        first = site.worker("ash", "--base-url", silent.url)
        words = ("--fleet", "--workers", 2, "--batch", 4, "--model", "openai:scripted", "--json")
        scan = site.start("contest", "scan", *words)
        until(lambda: asked.is_set() or scan.process.poll() is not None, "a trace")
        first.signal(signal.SIGKILL)
        # From here on, the repository is only in the journal.
        source.rename(aside := source.with_name("aside"))
        site.worker("birch", "--base-url", model.url)
        assert scan.wait() == 0, scan.err
        aside.rename(source)
    assert (scan.json["coverage"]["unsifted"], scan.json["coverage"]["traced"]) == (0, 3)
    leases = records(site.run_store.journal.log("contest").events, Lease)
    sifted = [commit for lease in leases if lease.job == "sift" for commit in lease.commits]
    assert len(sifted) == len(set(sifted)) == 10
    shown = site.arena("contest", "show", facts["alpha", "copy"]["fix"]).out
    assert facts["alpha", "copy"]["location"] in shown
    assert site.arena("audit").status == 0
