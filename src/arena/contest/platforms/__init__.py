"""Provides the built-in platforms. Only code that submits may import this package."""

from pathlib import Path

from arena.contest.platform import Platform
from arena.contest.platforms.command import Command
from arena.contest.platforms.ctfd import Ctfd
from arena.contest.platforms.practice import Practice
from arena.contest.records import Rules


def open_platform(rules: Rules, root: Path) -> Platform:
    """Open the rules' platform. Paths are relative to `root`, so that the folder can move."""
    if rules.platform == "practice":
        return Practice(root / rules.address)
    if rules.platform == "ctfd":
        return Ctfd(rules.address, rules.mapping, rules.timeout)
    return Command(rules.address, root / rules.folder, rules.timeout)
