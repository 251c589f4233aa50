"""Play a whole practice contest unattended, beside submitting every candidate in order.

    python benchmarks/contest.py CASES.jsonl PATH/TO/curl --baseline curl-8_17_0
    python benchmarks/contest.py CASES.jsonl PATH/TO/curl --model SPEC --base-url URL

CASES holds one advisory a line, with `repo`, `fix`, `introduced` and `cwe`. Each advisory whose
fault is in the baseline becomes a track. Advisories whose fixes change the same main file (or,
with `--hint folder`, folder) form one challenge, which names that file or folder and no more.

With no model, --limit commits are traced first, and every way of sending gets those candidates.
With one, `play` alone runs, and chooses what to trace.
"""

import argparse
import json
import os
import random
import re
import tempfile
from collections import Counter
from pathlib import Path
from posixpath import dirname

from arena.contest.candidate import LEVELS, file_of
from arena.contest.fit import fit
from arena.contest.platform import Submission
from arena.contest.platforms.key import read_key, spans_of_fix
from arena.contest.platforms.practice import Penalties, Practice
from arena.contest.play import PlayLimits, play
from arena.contest.scanning.worker_pool import WorkerPool
from arena.contest.session import Changes, Session, begin
from arena.contest.strategy import Strategy
from arena.trace.repository import Repository

SHUFFLES = 20


def key_rows(arguments, repo):
    earlier = set(repo.commits(None, arguments.baseline, merges=True))
    later = set(repo.commits(arguments.baseline, arguments.until, merges=True))
    for line in arguments.cases.read_text().splitlines():
        case = json.loads(line)
        if case["repo"] != arguments.project or case["fix"] not in later:
            continue
        if not any(origin in earlier for origin in case["introduced"]):
            continue
        if spans := spans_of_fix(repo, case["fix"], repo.resolve(arguments.baseline)):
            main = Counter(span.file for span in spans).most_common(1)[0][0]
            scope = main if arguments.hint == "file" else f"{dirname(main)}/"
            answers = {name: case[name] for name in ("fix", "introduced", "cwe")}
            yield {"challenge": scope, "scope": scope, **answers}


def in_order(platform, candidates, strategy):
    """No gate: each candidate's best line goes out, until the challenge locks."""
    outcomes = Counter()
    for candidate in candidates:
        fits = strategy.fits(candidate)
        name, track = max(fits, key=fits.get, default=None), None
        challenge = platform.snapshot().challenge(name)
        if challenge is None or all(one.level for one in challenge.tracks):
            continue
        for level in LEVELS:
            values = [option.value for option in candidate.level(level).options]
            values = [value for value in values if level > 1 or fit(challenge, file_of(value))]
            response = None
            # Whoever has opened a track goes on to try all that they have for it.
            for value in values[: 1 if level == 1 else None]:
                where = {"challenge": name, "track": track, "level": level}
                response = platform.submit(Submission(id="", value=value, answer=value, **where))
                outcomes[response.outcome] += 1
                if response.outcome != "wrong":
                    break
            if response is None or response.outcome != "accepted":
                break
            track = response.track
    return platform.snapshot(), outcomes


def closed(result):
    return sum(track.closed for challenge in result[0].challenges for track in challenge.tracks)


def report(name, snapshot, outcomes):
    tracks = [track for challenge in snapshot.challenges for track in challenge.tracks]
    levels = "/".join(str(sum(track.level >= level for track in tracks)) for level in LEVELS)
    print(
        f"{name:42} closed {sum(track.closed for track in tracks):2} of {len(tracks)}"
        f"  L1/L2/L3 {levels:9} wasted {outcomes['wrong'] + outcomes['duplicate']:3}"
        f"  locked {sum(challenge.locked for challenge in snapshot.challenges)}"
        f" of {len(snapshot.challenges)}"
    )


def send_everything(state, key, penalties, file):
    """Report each way of sending every candidate, on a fresh platform of its own."""
    strategy, place = Strategy(state), {commit: at for at, commit in enumerate(state.commits)}
    found = [c for c in state.candidates.values() if c.level(1).options]
    print(f"{len(place)} commits, {len(state.traced)} traced, {len(found)} candidates")

    def send(candidates):
        platform = Practice(file)
        platform.create(key, penalties)
        return in_order(platform, candidates, strategy)

    for name, order in (
        ("in commit order", lambda c: place[c.fix]),
        ("newest first", lambda c: -place[c.fix]),
        ("best signal first", lambda c: -c.signal * c.share),
    ):
        report(f"every candidate, {name}", *send(sorted(found, key=order)))
    shuffled = (random.Random(seed).sample(found, len(found)) for seed in range(SHUFFLES))
    report(f"every candidate, best of {SHUFFLES} shuffles", *max(map(send, shuffled), key=closed))


def contest(arguments, folder):
    repo, key = Repository(arguments.repository), folder / "key.jsonl"
    penalties = Penalties(cap=arguments.cap)
    if not Session.open().contest.read().begun:
        key.write_text("".join(json.dumps(row) + "\n" for row in key_rows(arguments, repo)))
        changes = Changes(repo=str(repo.path), until=arguments.until)
        begin(arguments.baseline, changes, key, penalties)
    flags = {name: getattr(arguments, name) for name in ("base_url", "max_time", "max_tokens")}
    session = Session.open({**flags, "request_timeout": arguments.max_time})
    pool = WorkerPool(
        contest=session.contest,
        project=folder,
        settings=session.settings,
        workers=arguments.workers,
        model=arguments.model,
    )
    gate, state = session.gate(), session.contest.read()
    gate.sync()
    if not arguments.model:
        pool.scan(max(arguments.limit - state.traces, 0), useful_only=True)
        solutions = read_key(key, repo, state.rules.baseline)
        send_everything(session.contest.read(), solutions, penalties, folder / "other.json")
    traces = max(arguments.limit - state.traces, 0) if arguments.model else 0
    play(pool, gate, PlayLimits(traces=traces, least=arguments.least, seconds=arguments.max_time))
    outcomes = Counter(attempt.outcome for attempt in session.contest.read().ledger.values())
    report("arena contest play", state.snapshots[-1], outcomes)
    if arguments.model:
        print(
            f"{len(state.rated)} commits read, {len(state.investigations)} fixes investigated,"
            f" {state.usage.calls} requests, {state.usage.tokens:,} tokens"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", type=lambda text: Path(text).resolve())
    parser.add_argument("repository", type=lambda text: Path(text).resolve())
    parser.add_argument("--project", default="curl/curl")
    parser.add_argument("--baseline", default="curl-8_17_0")
    parser.add_argument("--until", default="HEAD")
    parser.add_argument("--hint", choices=("file", "folder"), default="file")
    parser.add_argument("--cap", type=int, default=10)
    parser.add_argument("--limit", type=int, default=200, help="trace at most this many commits")
    parser.add_argument("--least", type=float, default=PlayLimits.least)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    parser.add_argument("--max-time", type=float, default=4 * 3600, help="also for each request")
    parser.add_argument("--max-tokens", type=int)
    parser.add_argument("--keep", type=Path, help="play in this folder, or go on there")
    arguments = parser.parse_args()
    for name in [name for name in os.environ if re.search(r"_(API_KEY|BASE_URL)$|^ARENA_", name)]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        os.environ["ARENA_HOME"] = str(folder / "home")
        os.chdir(folder)
        contest(arguments, folder)


if __name__ == "__main__":
    main()
