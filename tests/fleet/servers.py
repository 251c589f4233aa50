"""Real Postgres and Temporal servers on free loopback ports, gone when their block is left."""

import contextlib
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg

PATIENCE = 240


def until(condition, what, seconds=PATIENCE):
    """The deadline only ends a hang; nothing is expected to be quick."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}"
        time.sleep(0.1)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name):
    packaged = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    tools = Path(__file__).parents[2] / ".tools/bin"
    found = shutil.which(name) or shutil.which(name, path=tools) or (packaged and packaged[-1])
    assert found, f"{name} is not installed. Run `make programs`."
    return str(found)


class _Server:
    process = None
    stop_signal = signal.SIGTERM

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="arena-server-"))
        self.port = free_port()
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def stop(self, number=None):
        if self.process:
            self.process.send_signal(number or self.stop_signal)
            self.process.wait()

    def launch(self, words, is_up, **options):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                words, cwd=self.folder, stdout=log, stderr=log, start_new_session=True, **options
            )

        def is_ready():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            return is_up()

        until(is_ready, words[0])


class Postgres(_Server):
    stop_signal = signal.SIGINT

    def __init__(self, durable=True):
        self.password = secrets.token_hex(12)
        self._options = () if durable else ("-c", "fsync=off")
        # It refuses to run as root.
        nobody = pwd.getpwnam("nobody")
        self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid} if os.geteuid() == 0 else {}

    @property
    def url(self):
        return f"postgresql://arena:{self.password}@127.0.0.1:{self.port}/postgres"

    def prepare(self):
        (self.folder / "password").write_text(self.password)
        for path in (self.folder, self.folder / "password") if self._user else ():
            shutil.chown(path, **self._user)
        words = ["-D", "data", "-U", "arena", "-A", "scram-sha-256", "--pwfile", "password"]
        words += ["-E", "UTF8", "--locale", "C", "--no-sync"]
        subprocess.run(
            [program("initdb"), *words],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self._user,
        )

    def start(self):
        words = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", *self._options]
        self.launch([program("postgres"), *words], self._answers, **self._user)

    def crash(self):
        """No checkpoint and no goodbye: the next start recovers from the write-ahead log."""
        self.stop(signal.SIGQUIT)

    def query(self, statement, *values):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else []

    def _answers(self):
        with contextlib.suppress(psycopg.OperationalError):
            return self.query("SELECT 1")
        return False


class Temporal(_Server):
    stop_signal = signal.SIGKILL

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def start(self):
        words = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(self.port)]
        # With one partition, an order never waits in a part of the queue that nobody polls.
        for side in ("Read", "Write"):
            words += ["--dynamic-config-value", f"matching.numTaskqueue{side}Partitions=1"]
        self.launch([program("temporal"), *words], self._answers, env=self._environment)

    def command(self, *words):
        words = [program("temporal"), *words, "--address", self.address]
        return subprocess.run(words, capture_output=True, text=True, env=self._environment)

    @property
    def _environment(self):
        return {"HOME": str(self.folder), "PATH": os.defpath}

    def _answers(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return (
                self.command("operator", "namespace", "describe", "-n", "default").returncode == 0
            )
        return False
