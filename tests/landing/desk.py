"""The `arena` command, called in this process to spare each call the imports."""

import contextlib
import io
import sys
from unittest.mock import patch

from arena.cli.main import _exit_status
from tests.support.cast import NO_FINDINGS, writing
from tests.support.project import Done

LINES = "".join(f"line {number}\n" for number in range(9))


class Desk:
    def __init__(self, repo):
        self.repo = repo

    def __call__(self, *words):
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with (
            patch.object(sys, "argv", ["arena", *map(str, words)]),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            status = _exit_status()
        return Done(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    def run(self, solver, *flags, task="Change it", check="true"):
        """Give the id of an approved run. `solver` is a command, or the files to write."""
        solver = solver if isinstance(solver, str) else writing(solver)
        seats = ("--solver-cmd", solver, "--reviewer-cmd", NO_FINDINGS)
        done = self("run", task, "--check", check, *seats, *flags, "--json")
        assert done.status == 0, done
        return done.json["run"]

    def status(self):
        return self.repo.git("status", "--porcelain", "-uall").split("\n")
