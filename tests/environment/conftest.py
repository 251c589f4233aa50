import pytest


@pytest.fixture(params=["bubblewrap", "landlock", "none"])
def confined(request, monkeypatch):
    """Settings for each way in which a checkout gets its environment: layers, or copies."""
    if request.param != "none":
        monkeypatch.setenv("ARENA_SANDBOX", request.param)
    return {"sandbox": request.param != "none"}


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A made-up home folder."""
    (folder := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder
