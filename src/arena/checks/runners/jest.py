"""Reports jest's tests through `inject/_arena_jest.cjs`."""

from arena.checks.runners.interpreters import NODE
from arena.checks.runners.runner import Runner


class Jest(Runner):
    interpreter = NODE
    startup = 'require("./_arena_jest.cjs");'
    settings = r"jest\.(config|conf|setup|workspace)\..*|setupTests\..*"
    sections = (("package.json", "jest"),)
