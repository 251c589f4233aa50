"""Reports unittest's tests through `inject/_arena_unittest.py`."""

from arena.checks.runners.interpreters import PYTHON
from arena.checks.runners.runner import Runner


class Unittest(Runner):
    interpreter = PYTHON
    startup = (
        "__import__('_arena_hook').after_import('unittest.runner', lambda runner: "
        "__import__('_arena_unittest').join(runner))"
    )
