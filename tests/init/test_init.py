"""`arena init` on small projects, with the real sandbox, servers and package managers."""

import json
import os
import pty
import subprocess
import sys
import tomllib

import pytest

PYTEST = "python -m pytest -q"
SOURCE = "def double(n):\n    return 2 * n\n"
BETTER, BROKEN = "def double(n):\n    return n + n\n", "def double(n):\n    return 3 * n\n"


def calc(repo, body="", files=None, head=""):
    """Commit a project whose one test runs `body` first."""
    test = f"import os\nfrom calc import double\n{head}\n\ndef test_double():\n    {body}\n"
    test += "    assert double(2) == 4\n"
    repo.commit({"calc.py": SOURCE, "test_calc.py": test, **(files or {})})
    return repo


def init(repo, **options):
    done = repo.arena("init", "--yes", "--json", **options)
    assert done.status == 0, done.err
    return done.json


def verify(repo, files, *words, **options):
    return repo.write(files).arena("verify", *words, **options).status


def test_what_it_writes_judges_before_it_is_committed(repo):
    calc(repo, files={"arena.toml": "# Ours.\r\nmax_rounds = 3\r\n"})
    assert init(repo)["settings"] == {"checks": [PYTEST]}
    written = repo.read("arena.toml")
    assert written.endswith('"]\r\n\r\n# Ours.\r\nmax_rounds = 3\r\n')
    assert verify(repo, {"calc.py": BETTER}) == 0
    assert init(repo)["settings"] == {} and repo.read("arena.toml") == written
    # An edit that `init` did not make is the change's own.
    loosened = written.replace(PYTEST, "true")
    assert verify(repo, {"calc.py": BROKEN, "arena.toml": loosened}) == 1


def test_what_it_once_wrote_cannot_undo_a_later_commit(repo):
    init(calc(repo))
    written = repo.read("arena.toml")
    repo.commit({"arena.toml": written + 'extra_checks = ["grep -q 2 calc.py"]\n'})
    assert verify(repo, {"calc.py": BETTER, "arena.toml": written}) == 1
    assert "Commit arena.toml" in init(repo)["notes"][0]
    assert verify(repo, {}) == 1


def test_it_trusts_no_hosted_model_of_a_clone(repo):
    calc(repo, files={"arena.toml": 'reviewer_model = "openai:scripted"\n'})
    init(repo)
    done = repo.write({"calc.py": BETTER}).arena("verify")
    assert done.status == 2 and "arena trust" in done.err


@pytest.mark.parametrize(
    ("files", "status", "said"),
    [
        ({"test_calc.py": None}, 2, "no check that Arena can find"),
        ({"arena.toml": "checks = ["}, 2, "arena.toml is not valid TOML"),
        ({"arena.toml": 'setup = "true"'}, 2, "arena init --yes"),
        ({"calc.py": "raise OSError('no licence')"}, 3, "no licence"),
    ],
)
def test_nothing_is_written_where_the_checks_do_not_work(repo, files, status, said):
    calc(repo).commit(files)
    done = repo.arena("init")
    assert done.status == status and said in done.err
    assert not repo.git("status", "--porcelain", "--", ":!.arena")


def test_it_asks_before_it_widens_and_keeps_that_in_the_users_own_file(repo, home, tmp_path):
    (data := tmp_path / "rates.txt").write_text("2")
    calc(repo, 'assert open(os.environ["RATES"]).read() == "2"')
    env = {"RATES": str(data)}
    refused = repo.arena("init", env=env)
    assert refused.status == 2 and 'allow_env = ["RATES"]' in refused.err
    assert not (repo.path / "arena.toml").exists()
    done = init(repo, env=env)
    assert done["settings"] == {"checks": [PYTEST]}
    assert done["own_settings"] == {"allow_env": ["RATES"], "allow_read": [str(data)]}
    assert verify(repo, {"calc.py": BETTER}, env=env) == 0


@pytest.mark.parametrize(("typed", "status"), [(b"y\n", 0), (b"\n", 3)])
def test_on_a_terminal_the_answer_decides(repo, typed, status):
    calc(repo, 'open("local.ini")', {".gitignore": "local.ini\n", "local.ini": ""})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    words = [sys.executable, "-m", "arena", "init"]
    done = subprocess.run(words, cwd=repo.path, stdin=terminal, stderr=terminal, timeout=300)
    shown = os.read(keyboard, 10_000)
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == status and b'carry = ["local.ini"]' in shown
    assert (repo.path / "arena.toml").exists() == (status == 0)


def test_yes_never_joins_a_secret_and_the_network(repo, home):
    calc(repo, 'os.environ["DEPLOY_TOKEN"]')
    env = {"DEPLOY_TOKEN": "d3pl0y-4b9c2e7f1a", "ARENA_SANDBOX": "landlock"}
    done = repo.arena("init", "--yes", env=env)
    assert done.status == 2 and "DEPLOY_TOKEN" in done.err and "on a terminal" in done.err
    assert not list(home.rglob("arena.toml"))


def test_a_few_old_failures_are_excused_unless_the_task_names_them(repo):
    many = "".join(f"def test_{n}(): ...\n" for n in range(20))
    calc(repo, files={"test_old.py": many + "def test_leap_year(): assert 0\n"})
    repo.write({"test_new.py": "def test_wanted(): assert 0\n"})
    done = init(repo)
    assert done["settings"]["allow_failing"] == ["test_old.py::test_leap_year"]
    assert "test_wanted" in done["notes"][0]
    assert verify(repo, {"calc.py": BETTER, "test_new.py": None}) == 0
    assert verify(repo, {}, "--task", "Make test_leap_year pass") == 1


def test_yes_does_not_excuse_what_may_be_the_task(median):
    assert "allow_failing" not in init(median)["settings"]
    assert verify(median, {"stats.py": median.read("stats.py") + "# Looked at.\n"}) == 1


def test_yes_excuses_no_failure_that_hides_a_later_step(repo):
    tests = "for (let n = 0; n < 20; n++) require('node:test')(`${n}`, () => { if (!n) throw 1 })"
    manifest = json.dumps({"scripts": {"test": "node --test && node lint.js"}})
    repo.commit({"package.json": manifest, "a.test.js": tests, "lint.js": ""})
    done = init(repo)
    assert done["checks"][0]["failed"] == 1 and "allow_failing" not in done["settings"]


def test_postgres_is_started_for_tests_that_would_skip(repo):
    head = 'import psycopg, pytest\nURL = os.environ.get("DATABASE_URL") or pytest.skip("no", '
    head += "allow_module_level=True)"
    body = 'assert psycopg.connect(URL).execute(f"SELECT {double(3)}").fetchone() == (6,)'
    calc(repo, body, {"test_plain.py": "def test_plain(): ...\n"}, head)
    env = {"DATABASE_URL": "postgresql://shop:hunter2hunter2@127.0.0.1:5439/shop_test"}
    done = init(repo, env=env)
    assert done["checks"][0]["passed"] == 2 and not done["own_settings"]
    assert "hunter2" not in repo.read("arena.toml")
    assert verify(repo, {"calc.py": BROKEN}, env=env) == 1


def test_redis_is_started_on_the_port_that_the_tests_use(repo):
    body = 'assert redis(b"PING\\r\\n") == b"+PONG\\r\\n"'
    head = """import socket
def redis(words):
    link = socket.create_connection(("127.0.0.1", 6391))
    link.send(words)
    return link.recv(9)"""
    calc(repo, body, {".env.example": "CACHE=redis://localhost:6391/0\n"}, head)
    [service] = init(repo)["settings"]["services"]
    assert service.startswith("redis-server") and "6391" in service


def test_setup_installs_and_ignored_output_is_built_and_never_carried(repo):
    scripts = {"build": "cp src.js dist.js", "test": "node --test"}
    manifest = {"scripts": scripts, "dependencies": {"two": "file:two"}}
    test = 'require("node:test")("a", () => require("assert").equal(require("./dist.js"), 2));'
    source = 'module.exports = require("two");'
    files = {"package.json": json.dumps(manifest), "a.test.js": test, "src.js": source}
    files |= {"two/package.json": '{"name": "two"}', "two/index.js": "module.exports = 2;"}
    repo.commit(files | {".gitignore": "dist.js\n", "dist.js": source, ".npmrc": "offline=true"})
    init(repo)
    assert tomllib.loads(repo.read("arena.toml")) == {
        "checks": ["npm run build && npm test"],
        "setup": "npm install --no-audit --no-fund",
    }
    assert verify(repo, {"src.js": "module.exports = 3;"}) == 1


def test_a_check_that_tests_nothing_is_not_written(repo):
    repo.commit(
        {"package.json": '{"scripts": {"test": "echo later"}}', "a.js": "", "a.test.js": ""}
    )
    done = repo.arena("init", "--yes")
    assert done.status == 3 and "without testing the project's source" in done.err


def test_a_check_that_reads_an_installed_copy_is_made_to_read_the_source(repo):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    (next(repo.path.glob(".venv/lib/*/site-packages")) / "calc.py").write_text(SOURCE)
    test = "import unittest, calc\nclass DoubleTest(unittest.TestCase):\n"
    test += "    def test_it(self): self.assertEqual(calc.double(2), 4)\n"
    repo.commit({"src/calc.py": SOURCE, "test_calc.py": test, ".gitignore": ".venv\n"})
    assert init(repo)["settings"]["checks"] == ["PYTHONPATH=src .venv/bin/python -m unittest"]
    assert verify(repo, {"src/calc.py": BROKEN}) == 1


def test_a_missing_package_starts_no_server_and_one_setup_is_offered(repo):
    project = '[project]\nname = "calc"\nversion = "1"\n[dependency-groups]\ndev = ["pytest"]\n'
    calc(repo, "'psql'", {"pyproject.toml": project}, head="import not_installed")
    done = repo.arena("init")
    assert done.status == 2 and done.err.count("To agree to `setup") == 1
    assert "services" not in done.err


def test_skipped_tests_are_counted(repo):
    calc(repo, head="import pytest\n\n@pytest.mark.skip\ndef test_later():\n    pass")
    assert init(repo)["notes"][0].startswith("1 test(s) are skipped")
