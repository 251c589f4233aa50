"""A check that cannot work here stops the run before a solver is paid, unless it is the task."""

import socket

import pytest

import arena
from arena.engine.routing.classifier import classify
from tests.support.cast import FIX, NO_FINDINGS, QUICK, Writer, company, project, run, via, writing
from tests.support.project import BUGGY, FIXED, TASK
from tests.support.scripted import Scripted

HEAD = "import os, socket, unittest\n\n\nclass T(unittest.TestCase):\n"


def with_test(repo, body, name="test_more", **files):
    test = f"{HEAD}    def {name}(self):\n        {body}\n"
    project(repo).commit({"test_more.py": test, ".gitignore": ".env\ndata/\nout.txt\n", **files})
    return repo


def stopped(repo, *words, task=TASK, **settings):
    solver = Writer(FIX)
    result = run(repo, solver, task=task, **settings)
    assert (result.exit_status, solver.briefs) == (3, []), result.message
    assert all(word in result.message for word in words), result.message
    return result


def verified(repo, **settings):
    return arena.verify(path=repo.path, **{"checks": [QUICK], **settings})


def test_a_variable_that_is_withheld_and_the_remedy_lets_the_run_go_on(repo, home, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "k")
    with_test(repo, 'os.environ["SHOP_KEY"]')
    seats = ("--solver-cmd", writing(FIX), "--reviewer-cmd", NO_FINDINGS)
    done = repo.arena("run", TASK, "--check", QUICK, *seats)
    assert done.status == 3 and 'allow_env = ["SHOP_KEY"]' in done.err
    (home / "arena.toml").write_text('allow_env = ["SHOP_KEY"]')
    assert repo.arena("resume", "last").status == 0


def test_tests_that_only_the_sandbox_skips_approve_nothing(repo, confined, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://me:hush@db.test/shop")
    monkeypatch.setenv("UNRELATED", "1")
    body = 'os.getenv("UNRELATED")\n        os.getenv("DATABASE_URL") or self.skipTest("no")'
    with_test(repo, f'{body}\n        self.fail("hush" in str(os.environ))').write(FIX)
    result = verified(repo, **confined)
    assert result.exit_status == 3 and 'allow_env = ["DATABASE_URL"]' in result.message
    assert verified(repo, allow_failing=["test_more"], **confined).status == "approved"


def test_an_excused_failure_hides_no_skip_of_the_sandbox(repo, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "k")
    old = {"test_old.py": f"{HEAD}    def test_old(self):\n        self.fail()\n"}
    with_test(repo, 'os.getenv("SHOP_KEY") or self.skipTest("no")', **old).write(FIX)
    result = verified(repo, allow_failing=["test_old"])
    assert result.exit_status == 3 and 'allow_env = ["SHOP_KEY"]' in result.message


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("DATABASE_URL", "postgresql://db.test/shop", '"DATABASE" + "_URL"'),
        ("SHOP_API_KEY", "k", '"SHOP_" + "api_key".upper()'),
    ],
)
def test_a_variable_that_the_code_never_spells_out(repo, monkeypatch, name, value, read):
    monkeypatch.setenv(name, value)
    with_test(repo, f'os.getenv({read}) or self.skipTest("later")')
    stopped(repo, f'allow_env = ["{name}"]')


def test_a_variable_that_only_makes_a_failing_test_skip_is_not_needed(repo, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "k")
    with_test(repo, 'self.skipTest("no") if os.getenv("SHOP_KEY") else self.fail()').write(FIX)
    assert verified(repo).exit_status == 1


def test_a_test_that_the_user_s_shell_skips_too_stops_nothing(repo, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "k")
    with_test(repo, 'os.getenv("SHOP_KEY"); self.skipTest("needs Redis on Windows")').write(FIX)
    assert verified(repo).status == "approved"


@pytest.mark.parametrize(
    ("body", "carried"),
    [
        ('open("data/big.csv")', "data/big.csv"),
        ('os.environ["SHOP_KEY"]', ".env"),
        ('self.assertTrue(os.path.exists(".env"))', ".env"),
        ('os.path.isdir("data") or self.skipTest("later")', "data"),
    ],
)
def test_an_ignored_file_is_named_also_where_no_error_names_it(repo, body, carried):
    with_test(repo, body).write({".env": "export SHOP_KEY='hush'\n", "data/big.csv": "1"})
    assert "hush" not in stopped(repo, f'carry = ["{carried}"]').message


def test_a_server_that_runs_on_the_machine_or_has_a_known_name(repo):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f'socket.create_connection(("127.0.0.1", {server.getsockname()[1]}))'
        stopped(with_test(repo, connect), "`services`", "allow_network")
        skip = f'self.skipTest("nothing on port {server.getsockname()[1]}")'
        stopped(with_test(repo, skip), "skips tests", "`services`")
    stopped(with_test(repo, connect, "test_redis_cache"), 'services = ["redis-server')


def test_a_tool_s_cache_outside_the_project(repo, user, confined):
    (user / "tool").mkdir()
    (user / "tool/words").write_text("")
    with_test(repo, 'open(os.path.expanduser("~/tool/words"))')
    if confined["sandbox"]:
        stopped(repo, f'allow_read = ["{user}/tool/words"]')
    else:
        assert run(repo, Writer(FIX), **confined).status == "approved"


def test_an_installer_with_no_network_and_a_package_that_is_not_installed(repo):
    project(repo).commit({"requirements.txt": "left-out\n"})
    pip = "python -m pip install --retries 1 --no-cache-dir -i https://pypi.invalid/simple left-out"
    stopped(repo, "needs the network", "`setup`", checks=[pip])
    stopped(repo, "left_out", "`setup`", checks=["python -c 'import left_out'"])


@pytest.mark.parametrize(
    ("body", "task"),
    [
        ('self.assertEqual("ok", "redis: Connection refused")', TASK),
        ('socket.create_connection(("127.0.0.1", 9))', TASK),
        ('socket.create_connection(("127.0.0.1", 6379))', "Answer 0 when the cache is down."),
        ('socket.create_connection(("127.0.0.1", 6379))', "测试不应依赖Redis。"),
        ('os.environ["SHOP_KEY"]', "SHOP_KEY must be optional."),
        ('os.environ["NOBODY_HAS_THIS"]', TASK),
        ('open("out.txt")', "export() has to write out.txt."),
        ('open("never_written.txt")', TASK),
        ("import not_written_yet", TASK),
    ],
)
def test_the_failure_that_is_to_be_mended_goes_to_the_solver(repo, monkeypatch, body, task):
    monkeypatch.setenv("SHOP_KEY", "k")
    with_test(repo, body).write({"out.txt": "from an earlier run"})
    solver = Writer(FIX)
    assert run(repo, solver, task=task, max_rounds=1).exit_status == 1 and solver.briefs


def test_verify_judges_a_change_that_removes_the_obstacle_and_blames_one_that_adds_it(repo):
    connect = 'import socket\nsocket.create_connection(("127.0.0.1", 6379))\n'
    project(repo, connect + BUGGY).write({"stats.py": connect + FIXED})
    assert verified(repo).exit_status == 3
    assert verified(repo.write(FIX)).status == "approved"
    repo.commit()
    assert verified(repo.write({"stats.py": connect + FIXED})).exit_status == 1


def test_a_setup_that_fails_on_the_base_stops_the_run_unless_it_is_the_task(repo):
    project(repo, FIXED).commit({"a.lock": "broken"})
    settings = {"setup": "! grep broken a.lock"}
    stopped(repo, "`setup` exited with 1", "broken", **settings)
    mended = run(repo, Writer({"a.lock": "whole"}), task="Mend the pin in a.lock.", **settings)
    assert mended.status == "approved"
    assert verified(repo.write({"a.lock": "whole"}), **settings).status == "approved"


def test_a_service_that_the_change_breaks_is_the_change_s_fault(repo):
    project(repo).commit({"migrate.sh": "true"})
    stopped(repo, "The service `no-such-server` exited with 127", services=["no-such-server"])
    repo.write({**FIX, "migrate.sh": "echo no such table; exit 1"})
    result = verified(repo, services=["sh migrate.sh"])
    assert result.exit_status == 1 and "no such table" in result.findings[0].title


def test_a_check_with_no_report_shows_the_end_of_its_log(repo):
    project(repo).write(FIX)
    done = repo.arena("verify", "--check", "seq 9000; echo the widget is bent; exit 1")
    assert done.status == 1 and "9000 the widget is bent" in done.out


def test_a_batch_stops_once_and_goes_on_when_it_is_mended(repo):
    with_test(repo, 'open(".env")', **{"tasks.txt": f"{TASK}\n{TASK} Now.\n"}).write({".env": ""})
    words = ("batch", "tasks.txt", "--check", QUICK, "--reviewer-cmd", NO_FINDINGS)
    done = repo.arena(*words, "--solver-cmd", writing(FIX))
    assert done.status == 3 and "carry" in done.err and "1 row(s) wait" in done.err
    repo.write({"arena.toml": 'carry = [".env"]'})
    assert repo.arena(*words, "--solver-cmd", writing(FIX)).status == 0


def test_unittest_in_a_django_project_names_the_right_check(repo):
    said = "Requested setting INSTALLED_APPS, but settings are not configured."
    with_test(repo, f"raise RuntimeError({said!r})", **{"manage.py": ""})
    stopped(repo, "python manage.py test")


def test_no_model_is_asked_to_route_work_whose_own_check_cannot_work(repo):
    with_test(repo, 'open(".env")').write({".env": ""})
    task = "do the thing"
    assert classify(task).confidence < 0.6
    with Scripted(company(classifier={"tier": "medium", "kind": "code"})) as server:
        result = arena.run(task, path=repo.path, **via(server))
    assert (result.exit_status, server.requests) == (3, []) and "carry" in result.message
