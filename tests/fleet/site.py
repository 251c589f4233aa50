"""A fleet on one machine: a submitter and workers, each with a home and a key of its own."""

import contextlib
import json
import os
import secrets
import signal
import subprocess
import sys
from functools import cached_property

from arena.engine.storage.run_store import RunStore
from arena.journal.keys import Keys
from arena.settings import Home, load
from arena.workspace.project import Project
from tests.conftest import PROVIDERS
from tests.fleet.servers import PATIENCE, until
from tests.support.project import Repo


class Process:
    """`arena` in the background."""

    def __init__(self, words, cwd, env, log):
        self._out, self._err = log.with_suffix(".out"), log.with_suffix(".err")
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "arena", *map(str, words)],
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )

    @property
    def err(self):
        return self._err.read_text()

    @property
    def json(self):
        assert self._out.read_text(), self.err
        return json.loads(self._out.read_text())

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self, seconds=PATIENCE):
        return self.process.wait(seconds)

    def says(self, text):
        def has_said():
            is_alive = self.process.poll() is None
            assert text in self.err or is_alive, self.err
            return text in self.err

        until(has_said, f"the words {text!r}")
        return self


class Site:
    def __init__(self, folder, postgres, temporal, **settings):
        self.folder, self.postgres, self.temporal = folder, postgres, temporal
        self.settings = {"task_queue": f"queue-{secrets.token_hex(4)}", **settings}
        self.repo = Repo(folder / "project")
        self.repo.commit({"README.md": "Notes.\n"})
        self._processes, self._homes, self._trusted = [], {}, []
        self._stack = contextlib.ExitStack()
        self.home("submitter")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()
        for started in self._processes:
            started.signal(signal.SIGKILL)
            started.wait()

    def home(self, name, trusted=True):
        if name not in self._homes:
            self._homes[name] = home = self.folder / name
            key = Keys(home / "keys").public
            lines = (f"{k} = {json.dumps(v)}\n" for k, v in self.settings.items())
            (home / "arena.toml").write_text("".join(lines))
            self._trusted += [f"{key} {name}\n"] if trusted else []
            for other in self._homes.values():
                (other / "keys/trusted").write_text("".join(self._trusted))
        return self._homes[name]

    def env(self, name="submitter", **more):
        clean = {k: v for k, v in os.environ.items() if not PROVIDERS.fullmatch(k)}
        return clean | {
            "ARENA_HOME": str(self.home(name)),
            "ARENA_JOURNAL_URL": self.postgres.url,
            "ARENA_TEMPORAL_ADDRESS": self.temporal.address,
            "ARENA_DEBUG": "1",
            **more,
        }

    def arena(self, *words, name="submitter", **env):
        return self.repo.arena(*words, env=self.env(name, **env))

    def start(self, *words, name="submitter", cwd=None, **env):
        log = self.folder / f"{name}-{len(self._processes)}"
        started = Process(words, cwd or self.repo.path, self.env(name, **env), log)
        self._processes.append(started)
        return started

    def worker(self, name, *flags, **env):
        return self.start("worker", "--name", name, *flags, name=name, cwd=self.home(name), **env)

    @cached_property
    def run_store(self):
        root = self.home("submitter")
        home = Home(root, root, root / "cache")
        local = load({"journal_url": self.postgres.url}, home=home)
        run_store = RunStore(Project.find(self.repo.path), home, local, create=True)
        return self._stack.enter_context(run_store)
