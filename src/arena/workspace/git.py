"""Runs git for the workspace, and raises if it fails."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from arena.core.errors import DiskFull, SetupError
from arena.core.text import one_line
from arena.system.git import run_git

# GIT_CONFIG_COUNT and its kin carry settings such as `safe.directory`.
_INHERITED = ("GIT_CONFIG_", "GIT_CEILING_DIRECTORIES", "GIT_EXEC_PATH")


class GitError(SetupError):
    pass


def git(
    *words: str,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    allow: tuple[int, ...] = (0,),
    config: Iterable[str] = (),
    detached: bool = False,
) -> bytes:
    done = run_git(
        *(word for setting in config for word in ("-c", setting)),
        *words,
        cwd=cwd,
        env=env or {},
        inherit=lambda name: name.startswith(_INHERITED),
        stdin=stdin,
        detached=detached,
    )
    if done.returncode not in allow:
        raise _failure(words[0], done.stderr.decode(errors="replace"))
    return done.stdout


def _failure(command: str, said: str) -> SetupError:
    if "No space left" in said or "quota exceeded" in said:
        return DiskFull()
    return GitError(f"git {command} failed: {one_line(said, 300)}", "Mend that and try again")


def split(output: bytes) -> list[str]:
    """Split `-z` output into its fields."""
    return os.fsdecode(output).split("\0")[:-1]


def join(fields: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{field}\0" for field in fields))


def lines(names: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{name}\n" for name in names))


def alternates(folders: Iterable[Path]) -> str:
    """Spell object folders as GIT_ALTERNATE_OBJECT_DIRECTORIES takes them."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
    return ":".join(f'"{str(folder).translate(escapes)}"' for folder in folders)
