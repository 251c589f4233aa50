"""Reports pytest's tests through the plugin `inject/_arena_pytest.py`."""

from arena.checks.runners.interpreters import PYTHON
from arena.checks.runners.runner import Runner


class Pytest(Runner):
    interpreter = PYTHON
    startup = (
        "__import__('_arena_hook').after_import('_pytest.config', lambda config: "
        "setattr(config, 'default_plugins', (*config.default_plugins, '_arena_pytest')))"
    )
    settings = r"conftest\.py|\.?pytest\.(ini|toml)"
    sections = (("pyproject.toml", "tool.pytest"), ("setup.cfg", "pytest"))
