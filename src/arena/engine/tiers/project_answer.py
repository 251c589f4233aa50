"""Answers a question from the project's files, and checks each place that the answer cites."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from arena.core.protocols import Attempt, Brief
from arena.core.task import Material, Task
from arena.core.text import one_line
from arena.engine import team as teams
from arena.engine.context import Run
from arena.engine.job import Job
from arena.engine.round.agent_workspace import AgentWorkspace
from arena.engine.routing.questions import names_in, points_here
from arena.formats.markdown import fenced
from arena.languages.paths import name_of
from arena.roles.relevance import Work, relevant

_PLACE = re.compile(r"(?<![\w/:.-])((?:[\w.-]+/)*[\w.-]+\.[A-Za-z]\w*):(\d+)(?:[-–](\d+))?")
_NOT_A_FILE = (".com", ".org", ".net", ".io")
_MOST_FILES, _MOST_LINES, _AROUND = 6, 40, 8


@dataclass
class ProjectQuestion:
    run: Run
    scope: str

    @property
    def applies(self) -> bool:
        """Say whether the question is about these files. One with material is about that."""
        run = self.run
        if run.task.materials or not run.project.common_dir:
            return False
        return points_here(run.task.text) or bool(self._mentions)

    def ask_solver(self, step: str, problem: str) -> Attempt:
        """Let the solver read and run. Whatever it writes is thrown away."""
        run, task = self.run, self.run.task
        attached = (f"{m.name}\n{fenced(m.text)}" for m in task.materials)
        taught = (x.line for x in relevant(run.guidance.lessons, Work(task.text, "lookup")))
        parts = (task.text, *attached, task.say("tiers.cite"), *taught, problem)
        text = "\n\n".join(filter(None, parts))
        brief = Brief(task=task, text=text, tools=("read", "search", "run"))
        base, agents = run.base, run.agents
        job = Job(
            scope=self.scope,
            task=task,
            kind="lookup",
            cancel=run.limits.cancel,
            base=base,
            start=base,
        )
        name = teams.agent_name(agents.solver, agents.solver_model)
        with AgentWorkspace(run, job, base, seat=teams.ANSWERER, agent=name, step=step) as desk:
            if agents.solver:
                return agents.solver.agent.solve(brief, desk) or Attempt()
            from arena.agents.solver import ModelSolver

            assert agents.solver_model
            model = run.recorded(agents.solver_model, step, teams.ANSWERER)
            return ModelSolver(model).solve(brief, desk)

    def with_excerpts(self) -> Task:
        """Attach the lines around each name, for a model that cannot search."""
        names, materials = names_in(self.run.task.text), []
        for path in self._mentions[:_MOST_FILES]:
            lines = self._lines(path)
            hits = [n for n, line in enumerate(lines) if any(name in line for name in names)] or [0]
            near = sorted({n for hit in hits for n in range(hit, min(hit + _AROUND, len(lines)))})
            text = "\n".join(one_line(lines[n], 160) for n in near[:_MOST_LINES])
            materials.append(Material(f"{path}:{hits[0] + 1}", text))
        return replace(self.run.task, materials=tuple(materials))

    def problem(self, answer: str) -> str:
        """Say what is wrong with the answer's places, or nothing."""
        places = [m for m in _PLACE.finditer(answer) if not m[1].endswith(_NOT_A_FILE)]
        if wrong := [place[0] for place in places if not self._exists(place)]:
            return self.run.task.say("tiers.no_such_place", places=", ".join(wrong[:5]))
        return self.run.task.say("tiers.no_place") if self._mentions and not places else ""

    @cached_property
    def _mentions(self) -> list[str]:
        """List the files that the question names, then those that hold one of its names."""
        store, names = self.run.store, names_in(self.run.task.text)[:20]
        if not names:
            return []
        named = [path for path in store.files(self.run.base) if {path, name_of(path)} & set(names)]
        return list(dict.fromkeys((*named, *store.mentioning(self.run.base, *names))))

    def _exists(self, place: re.Match[str]) -> bool:
        name, first, last = place[1].removeprefix("./"), int(place[2]), int(place[3] or place[2])
        paths = (p for p in self.run.store.files(self.run.base) if f"/{p}".endswith(f"/{name}"))
        return any(0 < first <= last <= len(self._lines(path)) for path in paths)

    def _lines(self, path: str) -> list[str]:
        return self.run.store.text(self.run.base, path).removesuffix("\n").split("\n")
