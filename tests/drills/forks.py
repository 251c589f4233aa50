"""Runs `arena` commands in forks of one process that has imported everything.

Starting Python and importing are most of a short command's cost, and touch nothing on disk. From
`main` on, a fork is the real command in a real process, and its kill is a real SIGKILL.
"""

import contextlib
import gc
import importlib
import json
import os
import pkgutil
import select
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PACKAGES = ("engine", "batch", "landing", "feedback", "cli.tasks", "models.hosted")
MODULES = ("cli.run", "cli.feedback", "cli.live", "cli.audit")
LIBRARIES = ("rich.progress", "rich.live", "charset_normalizer")
KILLED = -signal.SIGKILL
LONGEST = 300


@dataclass
class Ended:
    status: int
    seconds: float
    out: str
    err: str

    @property
    def json(self):
        assert self.out.strip(), self.err
        return json.loads(self.out)


class Forks:
    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        top = Path(__file__).parents[2]
        self._server = subprocess.Popen([sys.executable, "-m", __name__], cwd=top, **pipes)
        return self

    def __exit__(self, *_):
        self._server.communicate()

    def arena(self, *words, cwd, kill_after=None, counted_from=None, whole_group=True):
        """Kill the command `kill_after` seconds after it starts, or after a file appears."""
        order = [list(map(str, words)), str(cwd), dict(os.environ)]
        order += [kill_after, counted_from and str(counted_from), whole_group]
        print(json.dumps(order), file=self._server.stdin, flush=True)
        return Ended(*json.loads(self._server.stdout.readline()))


def _preload():
    for name in PACKAGES:
        package = importlib.import_module(f"arena.{name}")
        for found in pkgutil.walk_packages(package.__path__, f"arena.{name}."):
            importlib.import_module(found.name)
    for name in (*(f"arena.{name}" for name in MODULES), *LIBRARIES):
        importlib.import_module(name)
    from arena.engine.routing.classifier import classify
    from arena.models.registry import open_model, prepare
    from arena.settings import Home, Settings

    classify("Fix it")
    settings = Settings(base_url="http://127.0.0.1:9/v1")
    prepare(open_model("openai:scripted", settings=settings, home=Home.find(), notify=print))
    gc.freeze()


def _become(words, cwd, env, out, err):
    from arena.cli.main import main

    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, file in enumerate((os.open(os.devnull, os.O_RDONLY), out.fileno(), err.fileno())):
        os.dup2(file, number)
    sys.argv = ["arena", *words]
    try:
        main()
    except SystemExit as exit:
        return exit.code


def _has_ended(handle, seconds):
    return bool(select.select([handle], [], [], seconds)[0])


def _serve(words, cwd, env, kill_after, counted_from, whole_group):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began = time.monotonic()
        if (child := os.fork()) == 0:
            status = 70
            try:
                status = _become(words, cwd, env, out, err)
            except BaseException as error:
                sys.excepthook(type(error), error, error.__traceback__)
            finally:
                sys.stdout.flush()
                os._exit(status)
        handle = os.pidfd_open(child)
        while counted_from and not (Path(counted_from).exists() or _has_ended(handle, 0.001)):
            began = time.monotonic()
        if not _has_ended(handle, LONGEST if kill_after is None else kill_after):
            with contextlib.suppress(ProcessLookupError):
                (os.killpg if whole_group else os.kill)(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        os.close(handle)
        out.seek(0), err.seek(0)
        return status, time.monotonic() - began, out.read(), err.read()


if __name__ == "__main__":
    _preload()
    for line in sys.stdin:
        print(json.dumps(_serve(*json.loads(line))), flush=True)
