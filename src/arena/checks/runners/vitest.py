"""Reports vitest's tests through `inject/_arena_vitest.cjs`."""

from arena.checks.runners.interpreters import NODE
from arena.checks.runners.runner import Runner


class Vitest(Runner):
    interpreter = NODE
    startup = 'require("./_arena_vitest.cjs");'
    settings = r"vitest\.(config|conf|setup|workspace)\..*"
    sections = (("package.json", "vitest"),)
