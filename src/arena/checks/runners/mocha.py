"""Reports mocha's tests through `inject/_arena_mocha.cjs`."""

from arena.checks.runners.interpreters import NODE
from arena.checks.runners.runner import Runner


class Mocha(Runner):
    interpreter = NODE
    startup = 'require("./_arena_mocha.cjs");'
    settings = r"\.mocharc.*"
    sections = (("package.json", "mocha"),)
