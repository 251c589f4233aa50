"""The platforms that Arena brings. Only the gate's side of the program may import this."""

from pathlib import Path

from arena.contest.platform import Platform
from arena.contest.platforms.command import Command
from arena.contest.platforms.ctfd import Ctfd
from arena.contest.platforms.practice import Practice
from arena.contest.records import Rules


def open_platform(rules: Rules, root: Path) -> Platform:
    """Paths in the rules are relative to `root`, so that a contest's folder can be moved."""
    if rules.platform == "practice":
        return Practice(root / rules.address)
    if rules.platform == "ctfd":
        return Ctfd(rules.address, rules.mapping, rules.timeout)
    return Command(rules.address, root / rules.folder, rules.timeout)
