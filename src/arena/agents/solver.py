"""Chooses the form of the built-in solver that its model can manage."""

from arena.agents.asking import is_small
from arena.agents.small.oneshot import solve_small
from arena.agents.toolloop.loop import ToolLoop
from arena.core.chat import Model
from arena.core.protocols import Attempt, Brief, Desk


class ModelSolver:
    def __init__(self, model: Model) -> None:
        self._model = model

    def solve(self, brief: Brief, desk: Desk) -> Attempt:
        if self._model.abilities.tools or not is_small(self._model):
            return ToolLoop(self._model, brief, desk).run()
        return solve_small(self._model, brief, desk)
