import pytest


@pytest.fixture(params=["bubblewrap", "unshare", "landlock"])
def backend(request, monkeypatch):
    monkeypatch.setenv("ARENA_SANDBOX", request.param)
    return request.param


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A made-up home folder."""
    (folder := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "npm_config_cache"):
        monkeypatch.delenv(name, raising=False)
    return folder
