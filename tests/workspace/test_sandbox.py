import os
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

from arena.core.errors import SetupError
from arena.workspace.process import MAX_LOG_BYTES
from tests.support.bench import open_workspace


@pytest.fixture(params=["bubblewrap", "unshare"])
def backend(request, monkeypatch):
    monkeypatch.setenv("ARENA_SANDBOX", request.param)
    return request.param


def run(repo, command, settings=None, **options):
    workspace, base = open_workspace(repo.path, **(settings or {}))
    with workspace.checkout(base, for_agent=options.get("as_agent", False)) as checkout:
        return checkout.run(command, **{"timeout": 60, **options})


def alive(marker):
    return subprocess.run(["pgrep", "-f", marker], capture_output=True).returncode == 0


def gone(marker):
    for _ in range(100):
        if not alive(marker):
            return True
        time.sleep(0.05)
    return False


def test_a_check_runs_at_the_projects_path_with_its_history(backend, median):
    done = run(median, "pwd; git log --format=%s; git status --short; id -u; python -m pytest -q")
    assert done.output.splitlines()[:4] == [
        str(median.path),
        "Snapshot",
        "change",
        str(os.getuid()),
    ]
    assert "1 failed, 1 passed" in done.output


def test_a_check_gets_no_secret_and_writes_only_in_its_checkout(
    backend, median, tmp_path, monkeypatch, home
):
    user = tmp_path / "user"
    (user / ".local/bin").mkdir(parents=True)
    (user / ".local/token").write_text("hunter2")
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{user}/.local/bin")
    monkeypatch.setenv("MY_TOKEN", "hunter2")
    median.commit({".gitignore": ".env\n"})
    median.write({".env": "hunter2"})
    done = run(
        median,
        f"env; cat {user}/.local/token .env /proc/*/environ; ls {home}/keys .arena;"
        f"touch {tmp_path}/out ~/out litter {sys.prefix}/out; grep CapEff /proc/self/status",
    )
    assert "hunter2" not in done.output
    assert "CapEff:\t0000000000000000" in done.output
    for path in (tmp_path / "out", user / "out", median.path / "litter", Path(sys.prefix, "out")):
        assert not path.exists()


def test_the_users_settings_widen_it(backend, median, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "hunter2")
    (tmp_path / "data").write_text("figures")
    (tmp_path / "out").mkdir()
    wider = {
        "allow_env": ("MY_*",),
        "allow_read": (str(tmp_path / "data"),),
        "allow_write": (str(tmp_path / "out"),),
    }
    run(median, f"(echo $MY_TOKEN; cat {tmp_path}/data) > {tmp_path}/out/seen", wider)
    assert (tmp_path / "out/seen").read_text() == "hunter2\nfigures"


def test_a_check_has_its_own_loopback_and_not_the_hosts(backend, median):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        call = f"python -c \"import socket; socket.create_connection(('127.0.0.1', {port}))\""
        assert not run(median, call).ok
        assert run(median, call, {"allow_network": True}).ok
        assert run(median, call, as_agent=True).ok
    own = "from socket import *; a = create_server(('localhost', 0));"
    own += "create_connection(a.getsockname())"
    assert run(median, f'python -c "{own}"').ok


def test_dependencies_are_there_and_writes_to_them_are_forgotten(backend, median):
    median.write({"web/node_modules/left/index.js": "original"})
    done = run(median, "cd web/node_modules; cat left/index.js && echo new > left/index.js")
    assert (done.ok, done.output) == (True, "original")
    assert median.read("web/node_modules/left/index.js") == "original"


def test_carry_brings_other_ignored_files(backend, median):
    median.commit({".gitignore": "_version.py\n", "pkg/__init__.py": ""})
    median.write({"pkg/_version.py": "1.0"})
    assert not run(median, "cat pkg/_version.py").ok
    assert run(median, "cat pkg/_version.py", {"carry": ("_version.py",)}).output == "1.0"


def test_an_agent_keeps_the_machine_but_not_what_could_forge_a_verdict(
    backend, median, tmp_path, home, monkeypatch
):
    monkeypatch.setenv("ARENA_JOURNAL_URL", "postgresql://me:hunter2@127.0.0.1:9/arena")
    (home / "keys").mkdir()
    (home / "keys/signing.key").write_text("hunter2")
    (home / "arena.toml").write_text("# hunter2")
    planted = Path(sys.prefix, f"{uuid.uuid4().hex}.pth")
    done = run(
        median,
        f"echo kept > {tmp_path}/note; cat {home}/keys/* {home}/arena.toml; ls .arena; env;"
        f"touch {planted} {home}/planted .git/borrowed1/planted; umount {median.path};"
        f"mv {tmp_path} {tmp_path}.moved; echo $$; echo broken > {median.path}/stats.py",
        as_agent=True,
    )
    assert (tmp_path / "note").read_text() == "kept\n"
    assert "hunter2" not in done.output and "store.git" not in done.output
    assert int(done.output.split()[-1]) < 10
    assert not planted.exists() and not (home / "planted").exists()
    assert median.git("status", "--short") == ""


@pytest.mark.parametrize("kind", ["bubblewrap", "unshare", "none"])
def test_no_process_outlives_the_limit(kind, median, monkeypatch):
    if kind != "none":
        monkeypatch.setenv("ARENA_SANDBOX", kind)
    marker = f"sleep 300.{uuid.uuid4().int % 10**9}"
    done = run(median, f"{marker} & wait", {"sandbox": kind != "none"}, timeout=0.5)
    assert done.timed_out and not done.ok
    assert gone(marker)


def test_no_process_outlives_arena(backend, median):
    number = f"300.{uuid.uuid4().int % 10**9}"
    script = (
        "import sys, pathlib; from tests.support.bench import open_workspace\n"
        "w, b = open_workspace(pathlib.Path(sys.argv[1]))\n"
        "with w.checkout(b) as c: c.run('setsid sleep ' + sys.argv[2] + ' & wait', timeout=300)"
    )
    top = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", script, median.path, number], cwd=top) as arena:
        while not alive(f"^sleep {number}"):
            assert arena.poll() is None
            time.sleep(0.05)
        arena.kill()
    assert gone(f"sleep {number}")


def test_a_failure_piped_into_tail_is_a_failure(median):
    assert run(median, "python -m pytest -q | tail -n 1").exit_code == 1


def test_a_flood_leaves_a_capped_log_and_a_short_excerpt(median, tmp_path):
    log = tmp_path / "log"
    done = run(median, "echo first; head -c 50000000 /dev/zero | tr '\\0' x; echo last", log=log)
    assert done.output.startswith("first") and done.output.endswith("last\n")
    assert len(done.output) < 20_000
    assert MAX_LOG_BYTES <= log.stat().st_size < MAX_LOG_BYTES + 100
    assert log.read_bytes().endswith(b"last\n")


def test_a_script_outside_the_project_can_be_the_check(median, tmp_path):
    (tmp_path / "check.sh").write_text("echo checked")
    assert run(median, f"sh {tmp_path}/check.sh").output == "checked\n"


def test_a_holdouts_script_is_hidden_from_an_agent(median, tmp_path):
    (tmp_path / "held.py").write_text("print('hunter2')")
    settings = {"holdouts": (f"python {tmp_path}/held.py",)}
    assert run(median, f"cat {tmp_path}/held.py", settings, as_agent=True).output == ""


def test_with_no_backend_the_message_names_the_way_on(median, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    with pytest.raises(SetupError, match="--no-sandbox"):
        open_workspace(median.path)
