"""Limits on a check. Each command here is bounded, and would end by itself."""

import os
import subprocess
import sys
import time

import pytest

from arena.settings import Settings
from arena.workspace import limits
from tests.integrations.sign import FILES
from tests.workspace.commands import run

WRITE = "head -c 30000000 /dev/zero > {}; sleep 30"


@pytest.mark.parametrize(
    ("command", "setting", "limit"),
    [
        ("python -c \"import time; a = b'x' * 120_000_000; time.sleep(30)\"", "check_memory", 60),
        ("for n in $(seq 30); do (setsid sleep 30 &); done; sleep 30", "check_processes", 15),
        (WRITE.format("junk"), "check_disk", 10),
        (WRITE.format("$(mktemp)"), "check_disk", 10),
    ],
    ids=["memory", "processes", "checkout", "tmp"],
)
def test_a_check_over_a_limit_fails_and_leaves_nothing(
    backend, command, setting, limit, repo, home
):
    repo.commit(FILES)
    done = run(repo, command, {setting: limit})
    assert not done.ok and not done.timed_out
    assert f"more than {limit} " in done.output and f"`{setting}`" in done.output
    assert not list(home.rglob("junk"))


def test_a_check_within_its_limits_passes_though_its_processes_share_memory(repo):
    repo.commit(FILES)
    script = "import os, time; a = b'x' * 40_000_000; os.fork(); os.fork(); time.sleep(1)"
    limits = {"check_memory": 120, "check_processes": 15, "check_disk": 10}
    assert run(repo, f'head -c 1000000 /dev/zero > junk; python -c "{script}"', limits).ok


def test_a_full_disk_is_the_machines_fault_and_the_junk_goes(repo, home):
    repo.commit(FILES)
    repo.write({"sign.txt": "open\n"})
    (cache := home / "cache").mkdir(exist_ok=True)
    small = ["bwrap", "--dev-bind", "/", "/", "--size", "20000000", "--tmpfs", cache]
    check = "! grep -q open sign.txt || head -c 30000000 /dev/zero > junk"
    script = f'"$0" -m arena verify --check "$1"; echo "status $?"; find {cache} -name junk'
    done = subprocess.run(
        [*small, "sh", "-c", script, sys.executable, check],
        cwd=repo.path,
        capture_output=True,
        text=True,
    )
    assert done.stdout.endswith("status 3\n"), done.stdout + done.stderr
    assert "disk became full" in done.stdout + done.stderr


def test_a_mount_that_has_moved_does_not_charge_the_check_for_the_whole_disk(monkeypatch, tmp_path):
    """Between listing a sandbox's mounts and measuring them, its root may change."""
    listings = iter([{b"0:999999": str(tmp_path)}, {}])
    monkeypatch.setattr(limits, "_memory_mounts", lambda _: next(listings))
    watch = limits.LimitWatch(Settings(check_disk=1, check_memory=1000), [tmp_path])
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE):
        time.sleep(0.25)
        assert not watch.is_over(os.getpid()), watch.excess
