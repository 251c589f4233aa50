"""Lays out the subtasks' graph, with a column for each wave that can work at once."""

from dataclasses import dataclass

from arena.core import plan
from arena.core.events import Subtask
from arena.journal.views.run_state import RunState

WIDTH, HEIGHT = 216, 104
_ACROSS, _DOWN = WIDTH + 48, HEIGHT + 16


@dataclass(frozen=True)
class Node:
    subtask: Subtask
    progress: str
    x: int
    y: int


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    # SVG paths.
    edges: list[str]
    width: int
    height: int
    node_size: tuple[int, int] = (WIDTH, HEIGHT)


def lay_out(state: RunState, is_running: bool) -> Graph | None:
    if not state.plan or not state.plan.subtasks:
        return None
    waves = plan.waves(state.plan.subtasks)
    tallest = max(map(len, waves))
    nodes = {
        subtask.id: Node(
            subtask,
            _progress(state, f"part-{subtask.id}", is_running),
            column * _ACROSS,
            row * _DOWN + (tallest - len(wave)) * _DOWN // 2,
        )
        for column, wave in enumerate(waves)
        for row, subtask in enumerate(wave)
    }
    edges = [_edge(nodes[name], node) for node in nodes.values() for name in node.subtask.after]
    width, height = (len(waves) - 1) * _ACROSS + WIDTH, (tallest - 1) * _DOWN + HEIGHT
    return Graph(list(nodes.values()), edges, width, height)


def _progress(state: RunState, scope: str, is_running: bool) -> str:
    if any(t.decided and t.decided.converged for t in state.rounds if t.scope == scope):
        return "done"
    if scope not in state.staff:
        return "waiting"
    is_merged = any(merge.scope == scope for merge in state.merges)
    return "busy" if is_running and not is_merged else "failed"


def _edge(earlier: Node, later: Node) -> str:
    x1, y1, x2, y2 = earlier.x + WIDTH, earlier.y + HEIGHT // 2, later.x, later.y + HEIGHT // 2
    return f"M{x1} {y1}C{x1 + 28} {y1} {x2 - 34} {y2} {x2 - 6} {y2}m-4-4l5 4-5 4"
