"""The real agent programs, each with an empty home, a made-up key and a scripted provider.

`make test-agents` runs these files, in a network namespace. Their names keep them out of
`make test`.
"""

import json
import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parents[2] / ".tools/agents/node_modules/.bin"
_KEPT = ("PATH", "LANG", "ARENA_HOME", "ARENA_DEBUG", "PYENV_ROOT")


@pytest.fixture(autouse=True)
def user(home, tmp_path, monkeypatch):
    """The user's home, in an environment that holds nothing else of this machine's."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run `make test-agents`"
    assert shutil.which("claude", path=PROGRAMS), "Run `make test-agents`"
    for name in set(os.environ) - set(_KEPT):
        monkeypatch.delenv(name)
    for name in ("HOME", "TMPDIR"):
        (tmp_path / name.lower()).mkdir()
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{PROGRAMS}:{os.environ['PATH']}")
    return tmp_path / "home"


@pytest.fixture
def aim(user, monkeypatch):
    """Point all three programs at a provider, as their users would at a gateway."""

    def at(provider):
        variables = {
            "ANTHROPIC_BASE_URL": provider.url,
            "GOOGLE_GEMINI_BASE_URL": provider.url,
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            **dict.fromkeys(("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "SCRIPTED_KEY"), "made-up"),
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        codex = (
            'model_provider = "scripted"\n[model_providers.scripted]\nname = "scripted"\n'
            f'base_url = "{provider.url}/v1"\nenv_key = "SCRIPTED_KEY"\nstream_max_retries = 0\n'
        )
        gemini = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-flash"},
            "privacy": {"usageStatisticsEnabled": False},
        }
        files = {".codex/config.toml": codex, ".gemini/settings.json": json.dumps(gemini)}
        for name, text in files.items():
            (user / name).parent.mkdir()
            (user / name).write_text(text)

    return at
