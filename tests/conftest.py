"""Every test gets its own Arena home and no provider's key or URL. A skipped test fails."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.project import Repo

settings.register_profile(
    "arena",
    derandomize=True,
    max_examples=100,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("arena")

PROVIDERS = re.compile(
    r"(OPENAI|ANTHROPIC|DEEPSEEK|OLLAMA|OPENROUTER|GEMINI|GOOGLE|AZURE|CLAUDE|CODEX|TEMPORAL)_.*"
    r"|.*_(API_KEY|AUTH_TOKEN|BASE_URL)|HF_TOKEN|ARENA_(?!MODELS$|TEST_).*|GIT_(?!SSL).*"
)


def clear_providers():
    for name in list(os.environ):
        if PROVIDERS.fullmatch(name):
            del os.environ[name]


def pytest_configure(config):
    clear_providers()
    # A shell starts a background job with Ctrl-C ignored, which child processes would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    tools = Path(__file__).parent.parent / ".tools" / "bin"
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}:{tools}"
    os.environ.setdefault("ARENA_MODELS", str(Path.home() / ".cache" / "arena-test-models"))
    os.environ["ARENA_DEBUG"] = "1"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skip((yield))


def _no_skip(report):
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"A skipped test is a failure: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("arena-home")
    monkeypatch.setenv("ARENA_HOME", str(path))
    return path


@pytest.fixture
def repo(tmp_path):
    """An empty git repository."""
    return Repo(tmp_path / "project")


@pytest.fixture
def median(repo):
    """A committed project whose `test_even` fails."""
    return repo.with_median()
