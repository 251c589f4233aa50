import os
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

from arena.core.errors import SetupError
from arena.workspace.mounts import Mount
from arena.workspace.process import MAX_LOG_BYTES
from arena.workspace.sandbox import choice, seatbelt
from arena.workspace.sandbox.access import Rules
from tests.support.bench import open_workspace
from tests.workspace.commands import run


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
    folder, *rest = done.output.splitlines()
    assert rest[:3] == ["Snapshot", "change", str(os.getuid())]
    assert (folder == str(median.path)) == (backend != "landlock")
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
        f"env; cat {user}/.local/token .env {median.path}/.env /proc/*/environ;"
        f"ls {home}/keys .arena;"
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


@pytest.mark.parametrize("backend", ["bubblewrap", "unshare"], indirect=True)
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
    assert done.output.startswith("original") and done.ok == (backend != "landlock")
    assert median.read("web/node_modules/left/index.js") == "original"


def test_carry_brings_other_ignored_files(backend, median):
    median.commit({".gitignore": "_version.py\n", "pkg/__init__.py": ""})
    median.write({"pkg/_version.py": "1.0"})
    assert not run(median, "cat pkg/_version.py").ok
    assert run(median, "cat pkg/_version.py", {"carry": ("_version.py",)}).output == "1.0"


@pytest.mark.parametrize("kind", ["bubblewrap", "unshare", "landlock", "none"])
def test_no_process_outlives_the_limit(kind, median, monkeypatch):
    if kind != "none":
        monkeypatch.setenv("ARENA_SANDBOX", kind)
    marker = f"sleep 300.{uuid.uuid4().int % 10**9}"
    start = "" if kind == "none" else "setsid"
    done = run(median, f"({start} {marker} &); sleep 300", {"sandbox": kind != "none"}, timeout=0.5)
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


def test_with_no_backend_the_message_names_the_way_on(median, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    with pytest.raises(SetupError, match="--no-sandbox"):
        open_workspace(median.path)


def test_a_check_has_a_home_and_a_temporary_folder_that_go_with_it(backend, median, user):
    script = 'echo a > ~/note && f=$(mktemp) && python -c "import multiprocessing as m; m.Lock()"'
    done = run(median, f"{script} && echo $f")
    assert done.ok, done.output
    assert not (user / "note").exists() and not Path(done.output.strip()).exists()


def test_a_sandbox_that_starts_and_denies_nothing_stops_arena(median, tmp_path, monkeypatch):
    (fake := tmp_path / "bin/bwrap").parent.mkdir()
    fake.write_text('#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"\n')
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", f"{fake.parent}:{os.environ['PATH']}")
    with pytest.raises(SetupError, match="bubblewrap sandbox does not prevent reading"):
        open_workspace(median.path)


def test_ubuntus_limit_is_named_with_its_remedy(median, tmp_path, monkeypatch):
    (limit := tmp_path / choice.APPARMOR_LIMIT.name).write_text("1\n")
    monkeypatch.setattr(choice, "APPARMOR_LIMIT", limit)
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    with pytest.raises(SetupError, match=f"sudo sysctl kernel.{limit.name}=0"):
        open_workspace(median.path)


def test_seatbelts_profile_puts_inner_rules_last_and_keeps_paths_as_text(tmp_path):
    odd = tmp_path / 'a "b") (allow default'
    mounts = [Mount("hide", odd), Mount("write", tmp_path, tmp_path)]
    text = seatbelt.profile(Rules.of(mounts), network=False)
    quoted = str(odd).replace('"', '\\"')
    assert text.rindex(f'(subpath "{tmp_path}")') < text.index(f'(subpath "{quoted}")')
    assert f'(deny file-write-unlink (literal "{tmp_path}"))' in text
    assert '"*:*"' not in text and "(deny default)" in text
