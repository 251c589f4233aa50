"""Reports the tests of `node:test` through `inject/_arena_node_test.cjs`."""

from arena.checks.runners.interpreters import NODE
from arena.checks.runners.runner import Runner


class NodeTest(Runner):
    interpreter = NODE
    startup = 'require("./_arena_node_test.cjs");'
    settings = r"node\.config\.json"
