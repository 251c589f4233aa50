"""What a release offered is still offered, and nothing is offered by accident."""

import dataclasses
import signal

import pytest

from tests.fleet.servers import until
from tests.support.cast import NO_FINDINGS
from tests.surface import command_line, pin, scene, shapes, tour
from tests.web.stage import started

PROGRAMS = (
    "A program written against a released Arena must keep working in every later one. "
    "Keep the old form, and add the new one beside it"
)
STORED = (
    "What users stored must open whole in every later Arena. "
    "Keep the old field and give each new one a default, or add a migration"
)


def listing(promises):
    return "".join(f"\n  {heading}  {line}" for heading, line in sorted(promises))


def complaint(name):
    offered, pinned = pin.offered(name), pin.pinned(name)
    if gone := pinned - offered:
        promise = STORED if name == "records" else PROGRAMS
        return f"{promise}: see docs/stability.md. Gone from pinned/{name}.txt:{listing(gone)}"
    if new := offered - pinned:
        remedy = "Make it private, or run `python -m tests.surface.pin` to support it for ever"
        return f"This is new. {remedy}:{listing(new)}"
    return None


@pytest.mark.parametrize("name", ["python", "commands", "settings", "action", "records"])
def test_what_is_declared_is_as_pinned(name):
    if said := complaint(name):
        pytest.fail(said, pytrace=False)


def test_what_is_given_out_is_as_pinned():
    """One test, so that parallel workers do not each take the tour."""
    if said := "\n".join(filter(None, map(complaint, ["json", "http", "mcp"]))):
        pytest.fail(said, pytrace=False)
    taken = tour.take()
    reporting = {path for path, one in taken.paths.items() if "--json" in command_line.flags(one)}
    assert reporting == taken.used, "Each command with --json needs a call in tour.py"
    for shape, values in taken.values.items():
        objects = (x for v in values for x in (v if isinstance(v, list) else [v]))
        fields = {frozenset(one) for one in objects if isinstance(one, dict)}
        assert len(fields) <= 1, f"{PROGRAMS}. Not all that give {shape} give all its fields."


def test_a_removal_is_reported_and_cannot_be_pinned_away(tmp_path, monkeypatch):
    monkeypatch.setattr(pin, "PINNED", tmp_path)
    monkeypatch.setitem(pin.SURFACES, "toy", lambda: {"arena run": flags})
    (tmp_path / "toy.txt").touch()
    flags = {"--old"}
    assert "tests.surface.pin" in complaint("toy")
    pin.pin("toy")
    assert complaint("toy") is None
    flags = {"--new"}
    pin.pin("toy")
    assert PROGRAMS in complaint("toy") and complaint("toy").endswith("arena run  --old")


def test_a_new_stored_field_must_have_a_default():
    def lines(*fields):
        return set(shapes.of_type(dataclasses.make_dataclass("Record", [("old", str), *fields])))

    assert lines() < lines(("new", int, 0))
    assert not lines() < lines(("new", int))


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
