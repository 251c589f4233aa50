"""Finds a secret, or a mask in the place of one, in what a change adds."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping

from arena.core.finding import CHECK, TAMPERING, Finding, raised
from arena.core.task import Task
from arena.system import secrets
from arena.workspace.store import Store


def leaks(store: Store, task: Task, base: str, tree: str) -> tuple[Finding, ...]:
    """The findings name the variable and the place, and never hold the value."""
    if store.is_too_large(base, tree):
        return ()
    paths = [change.path for change in store.changes(base, tree)]
    old, new = (
        {path: os.fsdecode(data) for path, data in store.read_many(side, paths).items()}
        for side in (base, tree)
    )
    return (*_secrets(task, old, new), *_masks(task, old, new))


def _secrets(task: Task, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Finding]:
    for name, value in secrets.known().distinctive.values.items():
        title = task.say("secrets.in_change", name=name.partition(".")[0])
        # Only the value itself can be waived. A waived mask would end up in the user's files.
        for text, kind in ((value, TAMPERING), (secrets.named_mask(name), CHECK)):
            before, after = _counts(old, text), _counts(new, text)
            # One that only moves with its code is no more public than it was.
            for path in (after - before) if after.total() > before.total() else ():
                line = _line(new[path], text)
                yield raised(kind, title, identity=f"secret {name}", file=path, line=line)


def _masks(task: Task, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Finding]:
    """A solver that rewrites a file from a command's output may copy a mask into it."""
    for path in _counts(new, secrets.MASK) - _counts(old, secrets.MASK):
        if _maskable(old.get(path, "")) > _maskable(new[path]):
            title, line = task.say("secrets.mask_in_change"), _line(new[path], secrets.MASK)
            yield raised(CHECK, title, identity="mask", file=path, line=line)


def _maskable(text: str) -> int:
    return secrets.masked_output(text).count(secrets.MASK) - text.count(secrets.MASK)


def _counts(files: Mapping[str, str], text: str) -> Counter[str]:
    return Counter({path: f"{path}\n{data}".count(text) for path, data in files.items()})


def _line(data: str, text: str) -> int:
    return data.count("\n", 0, max(0, data.find(text))) + 1
