"""Orders a plan's subtasks by what each waits for."""

import graphlib
from collections.abc import Sequence

from arena.core.events import Subtask


def waves(subtasks: Sequence[Subtask]) -> list[list[Subtask]]:
    """Each wave waits only for those before it. Raises `graphlib.CycleError`."""
    order = graphlib.TopologicalSorter({subtask.id: subtask.after for subtask in subtasks})
    order.prepare()
    found = []
    while ready := order.get_ready():
        found.append([subtask for subtask in subtasks if subtask.id in ready])
        order.done(*ready)
    return found
