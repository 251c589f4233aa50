"""Scores how much a commit looks like a security fix, from its message and diff alone."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from arena.formats.diff import PATCH_FLAGS, FileDiff, parse_patch
from arena.trace import layout, messages, source
from arena.trace.repository import Commit, Repository

_SAYS = (
    (4.5, "names an advisory", r"\bCVE-\d{4}-\d+|\bGHSA-|漏洞"),
    # Most reports to a bounty programme turn out to be ordinary bugs.
    (1.5, "points to a security report", r"hackerone|bugcrowd|huntr|advisory"),
    (2.0, "speaks of security", r"security|vulnerab|exploit|attacker|malicious|bypass|安全"),
    (
        2.2,
        "reports a memory fault",
        r"over(flow|run|read)|underflow|out.of.bound|\boob\b|use.after.free|\buaf\b|double.free"
        r"|dangling|uninitiali[sz]ed|type confusion|越界|溢出",
    ),
    (
        1.0,
        "reports a crash or a hang",
        r"crash|segfault|null.(pointer|ptr|deref)|(infinite|endless|busy).loop|\brace\b"
        r"|thread.?safe|崩溃|空指针",
    ),
    (0.8, "credits a fuzzer or sanitiser", r"fuzz|\b[amu]b?san\b|sanitizer|valgrind"),
    (
        1.3,
        "is about secrets or trust",
        r"credential|passw|\bcreds\b|\bauth|cookie|certificate|hsts|netrc"
        r"|verif(y|ication)(?! with| in| that)"
        r"|re-?use|redirect|known.?host|permission|inject|\bxss\b|\bcsrf\b|travers|权限",
    ),
    (
        0.7,
        "tightens a check",
        r"\b(reject|limit|check|validate|clear|reset|prevent|avoid|too (long|large|many)|only)\b"
        r"|校验",
    ),
    (0.4, "calls itself a fix", r"\bfix(e[sd])?\b|修复"),
)
_ADDS = (
    (
        0.5,
        "adds a comparison with a bound",
        r"if\b.*(len|size|count|index|max)\w*\)?\s*[<>]|[<>]=? \w*MAX",
    ),
    (
        0.4,
        "adds a way to fail",
        r"\b(return|goto|raise|throw)\b.*(err|fail|null|false|-1|bad|invalid)",
    ),
    (0.3, "changes when memory is released", r"free\w*\(|= (NULL|nullptr);"),
)
_CHORE = (
    r"typo|spelling|comment|\bdocs?\b|warning|\bbuild\b|compil|cmake|\bci\b|tidy|clean.?up|renam"
    r"|refactor|\bstyle\b|unused|\bbump\b|\bformat|simplif|redundant|\badd\w* support|告警"
)
_LINKED = ("names an advisory", "points to a security report")
_USUAL = -3.2


def read_commits(repo: Repository, ids: Sequence[str]) -> list[Commit]:
    """Read commits as `repo.commit` does, with two git processes in place of three for each."""
    flags = ("--stdin", "--root", "-M", "--diff-merges=first-parent", *PATCH_FLAGS)
    shown = repo.git.objects("diff-tree", *flags, stdin="".join(f"{i}\n" for i in ids).encode())
    if not shown.ok:
        return [repo.commit(one) for one in ids]
    # Every line of content starts with a sign, so a bare id can only open a commit.
    _, *parts = re.split(r"(?m)^([0-9a-f]{40}|[0-9a-f]{64})\n", shown.text)
    patches = dict(zip(parts[::2], parts[1::2], strict=True))
    return [replace(c, files=parse_patch(patches.get(c.id, ""))) for c in repo.headers(ids)]


def security_signal(commit: Commit) -> tuple[float, tuple[str, ...]]:
    """Score a commit from 0 to 1, with reasons. The score only ranks; it is no probability."""
    code = [diff for diff in commit.files if source.path_weight(diff.path) == 1 and diff.old_path]
    added = [line for diff in code for line in diff.added if source.is_code(line)]
    removed = [line for diff in code for line in diff.removed if source.is_code(line)]
    if all(map(is_layout_only, code)):
        return 0.0, ("changes no existing code beyond layout and comments",)
    found = _told(commit) + _done(commit, added, removed)
    found.sort(key=lambda pair: -pair[0])
    score = 1 / (1 + math.exp(-_USUAL - sum(weight for weight, _ in found)))
    return round(score, 3), tuple(reason for _, reason in found)


def is_layout_only(diff: FileDiff) -> bool:
    """Tell whether each hunk changes only layout. A moved `free` can be a whole fix."""
    return all(layout.means_the_same(diff.path, h.removed, h.added) for h in diff.hunks)


def _told(commit: Commit) -> list[tuple[float, str]]:
    prose = messages.without_trailers(commit.message)
    found = []
    for weight, reason, pattern in _SAYS:
        # An advisory is often named only in a trailer or a link.
        if hit := re.search(pattern, commit.message if reason in _LINKED else prose, re.IGNORECASE):
            found.append((weight, f"the message {reason} (`{hit[0]}`)"))
    if re.search(r"(?im)^reported-by:", commit.message):
        found.append((1.2, "someone reported it"))
    if hit := re.search(_CHORE, commit.subject, re.IGNORECASE):
        found.append((-1.5, f"against: the subject reads as a chore (`{hit[0]}`)"))
    return found


def _done(commit: Commit, added: list[str], removed: list[str]) -> list[tuple[float, str]]:
    found = [
        (weight, f"it {reason}")
        for weight, reason, pattern in _ADDS
        if _count(pattern, added) > _count(pattern, removed)
    ]
    if any(source.path_weight(diff.path) == 0.05 for diff in commit.files):
        found.append((0.3, "it comes with a test"))
    if len(added) + len(removed) > 400:
        found.append((-1.0, "against: it is large for a fix"))
    return found


def _count(pattern: str, lines: list[str]) -> int:
    return sum(bool(re.search(pattern, line[:200], re.IGNORECASE)) for line in lines)
