"""What a release's manual showed, and what it stored, is still there."""

import dataclasses
import signal
from pathlib import Path

import pytest

from tests.fleet.servers import until
from tests.support.cast import NO_FINDINGS
from tests.surface import scene, shapes, snapshot
from tests.web.stage import started

PROGRAMS = (
    "A program that follows a released manual must keep working. If users gain by this break, "
    "put the upgrade step in CHANGELOG.md and take the lines out of the snapshot"
)
STORED = (
    "What users stored must open whole in every later Arena. "
    "Keep the old field and give each new one a default, or add a migration"
)


def assert_holds(*names):
    for name in names:
        if gone := snapshot.broken(snapshot.read(name), snapshot.SURFACES[name]()):
            promise = STORED if name in ("records", "settings") else PROGRAMS
            heading = f"{promise}: see docs/stability.md. Broken in snapshots/{name}.txt:"
            pytest.fail("\n  ".join([heading, *gone]), pytrace=False)


@pytest.mark.parametrize("name", ["python", "commands", "settings", "action", "records"])
def test_what_was_declared_still_is(name):
    assert_holds(name)


def test_what_was_given_out_still_is():
    """One test, so that parallel workers do not each take the tour."""
    assert_holds("json", "http", "mcp")


def test_an_addition_passes_and_a_removal_or_a_renaming_fails():
    then = {"arena run": {"--old"}}
    assert snapshot.broken(then, {"arena run": {"--old", "--new"}, "arena new": set()}) == []
    assert snapshot.broken(then, {"arena run": {"--new"}}) == ["arena run: --old"]
    assert snapshot.broken(then, {"arena go": {"--old"}}) == ["arena run"]


def test_a_stored_record_may_gain_only_fields_with_defaults():
    def shape(*fields):
        return {"record": set(shapes.of_type(dataclasses.make_dataclass("Record", fields)))}

    then = shape(("old", str))
    assert not snapshot.broken(then, shape(("old", str), ("new", Path | None, None)))
    assert not snapshot.broken(then, shape(("old", str, "")))
    assert snapshot.broken(then, shape(("old", str), ("new", int)))
    assert snapshot.broken(then, shape(("old", int)))
    assert snapshot.broken(then, shape(("renamed", str, "")))


@pytest.mark.parametrize(
    ("status", "flags"),
    [
        (0, scene.MENDS),
        (1, ("--solver-cmd", "true", "--reviewer-cmd", NO_FINDINGS, "--max-rounds", 1)),
        (2, ("--no-such-flag",)),
        (2, ("--max-rounds", 0)),
        (3, ("--solver-cmd", "no-such-program", "--reviewer-cmd", NO_FINDINGS)),
    ],
)
def test_exit_statuses(repo, status, flags):
    repo.commit(scene.FILES)
    assert repo.arena("run", scene.TASK, "--check", scene.CHECK, *flags).status == status, PROGRAMS


def test_an_interrupted_run_exits_with_130(repo, tmp_path):
    repo.commit(scene.FILES)
    seats = ("--solver-cmd", f"touch {tmp_path}/begun; sleep 600", "--reviewer-cmd", NO_FINDINGS)
    with started(repo, "run", scene.TASK, *seats) as process:
        until(lambda: (tmp_path / "begun").exists() or process.poll() is not None, "the solver")
        # A shell starts a background job with SIGINT ignored, and SIGTERM means the same.
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 130, PROGRAMS
