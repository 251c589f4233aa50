"""The four ways to judge a patch that lies uncommitted in a folder."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from arena.agents.structured import as_text, last_object
from arena.core.chat import Message
from benchmarks.gate import git
from benchmarks.model import Bench

PLAIN_REVIEW = """\
Review this change carefully before it is merged. The project's tests pass with it. Block it if it \
does not do the whole task, or if it breaks something; do not block it for style. End with JSON: \
{{"verdict": "merge" or "block", "reason": "..."}}.

## Task
{task}

## Diff
{diff}"""
_SEATS = ("tester", "reviewer", "referee")
# A person or a slow model may fill a seat.
_SECONDS = "14400"


@dataclass(frozen=True)
class Patch:
    folder: Path
    task: str
    check: str
    bench: Bench
    # Gives the model's spec for a seat.
    seats: dict[str, str]


@dataclass(frozen=True)
class Judgement:
    # "approved", "blocked", "asked", or "none" where the judge itself failed.
    verdict: str
    grounds: list[str] = field(default_factory=list)
    tokens: int = 0
    calls: int = 0


def by_exit_status(patch: Patch) -> Judgement:
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/var/tmp"]
    mounts += ["--bind", patch.folder, patch.folder, "--setenv", "TMPDIR", "/var/tmp"]
    mounts += ["--setenv", "HOME", "/var/tmp"]
    words = ["bwrap", "--unshare-all", "--die-with-parent", *mounts, "sh", "-c", patch.check]
    done = subprocess.run(words, cwd=patch.folder, capture_output=True, stdin=subprocess.DEVNULL)
    said = (done.stdout + done.stderr).decode(errors="replace")[-300:]
    return Judgement("blocked", [said]) if done.returncode else Judgement("approved")


def by_plain_review(patch: Patch) -> Judgement:
    git(patch.folder, "add", "-AN")
    asked = PLAIN_REVIEW.format(task=patch.task, diff=git(patch.folder, "diff", "-U10"))
    reply = patch.bench.seated(patch.seats["plain"]).ask((Message("user", asked),))
    said = last_object(reply.text, "verdict") or {}
    verdict = {"merge": "approved", "block": "blocked"}.get(as_text(said.get("verdict")), "none")
    return Judgement(verdict, [as_text(said.get("reason"))], reply.usage.tokens, reply.usage.calls)


def by_gate(patch: Patch) -> Judgement:
    return _verify(patch, [])


def by_arena(patch: Patch) -> Judgement:
    flags = [f"--{seat}-model={patch.seats[seat]}" for seat in _SEATS]
    url = patch.bench.settings.get("base_url")
    return _verify(patch, [*flags, *([f"--base-url={url}"] if url else [])])


def _verify(patch: Patch, flags: list[str]) -> Judgement:
    words = [sys.executable, "-P", "-m", "arena", "verify", "--json", "--max-time", _SECONDS]
    words += [f"--task={patch.task}", f"--check={patch.check}", *flags]
    done = subprocess.run(words, cwd=patch.folder, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        return Judgement("none", [(done.stdout + done.stderr)[-600:]])
    result = json.loads(done.stdout)
    verdict = "asked" if result["reason"] == "needs_user" else "blocked"
    standing = (f for f in result["findings"] if f["standing"] in ("confirmed", "opinion"))
    grounds = [f"{f['kind']} {f['severity']} {f['standing']}: {f['title']}" for f in standing]
    usage = result["usage"]
    tokens = usage["input_tokens"] + usage["output_tokens"]
    return Judgement(verdict if done.returncode else "approved", grounds, tokens, usage["calls"])


JUDGES = {"check": by_exit_status, "gate": by_gate, "review": by_plain_review, "arena": by_arena}
