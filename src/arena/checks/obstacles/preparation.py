"""Describes a failure of `setup` or of a service, after which the check itself is not started."""

import re

from arena.checks.compare import word
from arena.checks.obstacles.obstacle import Obstacle
from arena.checks.obstacles.symptoms import Symptoms
from arena.checks.obstacles.withheld import Withheld
from arena.core.evidence import CheckRun
from arena.core.text import one_line
from arena.workspace.environment.built import SERVICE_FAILED, SETUP_FAILED
from arena.workspace.setup.inputs import files_named
from arena.workspace.setup.registries import NETWORK_FAULT, REFUSED
from arena.workspace.workspace import Workspace

# Words by which a task asks for these to be mended.
_ABOUT_SERVICES = r"`services`|\bmigrat|(\bto|\bnot|n't) (start|boot)|启动|迁移"
_ABOUT_SETUP = (
    r"\b(set ?up|install\w*|dependenc\w+|requirements|lock ?file|pin(s|ned)?|(re)?builds?"
    r"|compil\w+|package\.json|pyproject)\b|\.lock\b|安装|依赖|构建|编译"
)
_UNAUTHORISED = re.compile(r"\b(E40[13]|ENEEDAUTH|40[13] (Client Error|Unauthorized|Forbidden))\b")


def never_ran(run: CheckRun) -> bool:
    return not run.passed and run.output.startswith((SETUP_FAILED, SERVICE_FAILED))


def of_preparation(run: CheckRun, workspace: Workspace) -> Obstacle:
    first, _, said = run.output.removeprefix("[Arena] ").partition("\n")
    cause = f"{first} {one_line(said[-600:], 600)}"
    if unseen := Symptoms(run, said, workspace, Withheld(workspace, run.tree)).of_paths():
        return Obstacle(cause, unseen.setting, unseen.value)
    if run.output.startswith(SERVICE_FAILED):
        files = files_named(first) & workspace.store.files(run.tree).keys()
        topic = "|".join([_ABOUT_SERVICES, *map(word, files)])
        return Obstacle(cause, advice="Mend `services`, or the machine", topic=topic)
    if _UNAUTHORISED.search(said):
        advice = "Name the registry's token in `allow_env`, or its file in `allow_read`"
        return Obstacle(cause, advice=advice)
    if NETWORK_FAULT.search(said) or REFUSED.search(said):
        return Obstacle(cause, advice="Resume the run when the registry can be reached")
    advice = "Mend `setup`, which starts from a clean checkout, or the machine"
    return Obstacle(cause, advice=advice, topic=_ABOUT_SETUP)
