import json
import tomllib

import pytest
import yaml

from arena.core.errors import UsageError
from tests.gate.judge import Bench

APP = """import json, os, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class App(BaseHTTPRequestHandler):
    def do_POST(self):
        App.loaf = {"id": 7, **json.loads(self.rfile.read(int(self.headers["content-length"])))}
        self.say(201, {"loaf": App.loaf})

    def do_GET(self):
        if self.path == "/slow":
            time.sleep(60)
        elif self.path == "/health":
            self.say(HEALTH, {"success": True})
        elif self.path == "/loaves/7" and self.headers["cookie"] == "baker=ann":
            self.say(200, App.loaf)
        else:
            self.say(404, {})

    def say(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json; charset=utf-8")
        self.send_header("Set-Cookie", "baker=ann; Path=/")
        self.end_headers()
        self.wfile.write(json.dumps(body, ensure_ascii=False).encode())

HEALTH = 200
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), App).serve_forever()
"""
PLAN = """serve = "python app.py"

[[request]]
name = "bake"
method = "post"
path = "/loaves"
json = { name = "黑麦", fresh = true }
save = { id = "loaf.id" }
expect.status = 201

[[request]]
path = "/loaves/${id}"
expect.json = { id = "${id}", fresh = true }
expect.headers = { Content-Type = "application/json" }
expect.schema = "loaf.json"
expect.contains = "黑麦"

[[request]]
path = "/nowhere"
expect.status = [404, 410]
"""
SCHEMA = json.dumps({"required": ["name"], "properties": {"id": {"type": "integer"}}})
FILES = {"app.py": APP, "api/plan.toml": PLAN, "api/loaf.json": SCHEMA}
FAILING = APP.replace("HEALTH = 200", "HEALTH = 500")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plan.toml", PLAN),
        ("plan.toml", PLAN.replace("\n", "\r\n").encode("utf-16")),
        ("plan.yaml", yaml.safe_dump(tomllib.loads(PLAN))),
        ("plan.json", "\ufeff" + json.dumps(tomllib.loads(PLAN))),
    ],
    ids=["toml", "notepad", "yaml", "json"],
)
def test_requests_carry_saved_values_and_cookies(check, repo, name, content):
    repo.write({**FILES, f"api/{name}": content})
    run = check(f"@service api/{name}")
    assert run.passed, run.output
    assert run.tests == dict.fromkeys(["bake", "GET /loaves/${id}", "GET /nowhere"], "passed")
    assert run.measurements["bake"].startswith("201 in ")


def test_a_500_that_says_success_fails_until_it_is_mended(repo):
    repo.commit({"app.py": FAILING})
    bench = Bench.open(repo, "@service /health --serve 'python app.py'", task="修复健康检查")
    [finding] = bench.examine({"app.py": FAILING + "# mended\n"}).findings
    assert finding.title == "GET /health: 状态码是 500，应为 2xx"
    assert finding.quote == '{"success": true}'
    mended = bench.examine({"app.py": APP})
    assert (mended.passed, mended.proof, mended.tests.fixed) == (True, "fixed", ("GET /health",))


def test_each_departure_is_named(check, repo):
    repo.write(FILES)
    wrong = APP.replace("200, App.loaf", '200, {"id": "7", "fresh": 1}').replace("application/", "")
    run = check("@service api/plan.toml", {"app.py": wrong})
    for words in ('$.id is "7", not 7', "$.fresh is 1, not true", "header Content-Type", "黑麦"):
        assert words in run.output
    assert "'name' is a required property" in run.output
    assert run.failing == ("GET /loaves/${id}",)


def test_the_bases_file_judges_unless_the_user_frees_it(check, repo):
    lax = {"app.py": APP.replace("201", "202"), "api/plan.toml": PLAN.replace("201", "202")}
    repo.write(FILES)
    assert "202, not 201" in check("@service api/plan.toml", lax).output
    repo.write(FILES)
    assert check("@service api/plan.toml", lax, unprotect=("api/plan.toml",)).passed


def test_a_file_that_came_with_the_change_is_marked(check):
    assert "does not exist" in check("@service api/plan.toml").output
    run = check("@service api/plan.toml", FILES)
    assert run.passed
    assert "no independent judge" in run.measurements["api/plan.toml"]


def test_a_server_that_hangs_or_never_starts_fails(check, repo):
    repo.write({"app.py": APP, "a.toml": '[[request]]\npath = "/slow"\ntimeout = 0.2'})
    assert "no answer: timed out" in check("@service a.toml --serve 'python app.py'").output
    run = check("@service a.toml --serve 'python nothing.py'")
    assert run.tests == {"GET /slow": "failed"}
    assert "nothing.py" in run.output


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("expect.status = 201", "status = 201", "put it under `expect`"),
        ("expect.contains", "expect.contain", "unknown field `contain`"),
        ('"/nowhere"', '"nowhere"', "must start with /"),
        ("save = { id", "save = { other", "no earlier request saves `id`"),
        ('serve = "python app.py"', "", "`serve`"),
        ('"bake"', "bake", "line 4"),
        ('"loaf.json"', '{ type = "loaf" }', "not a JSON Schema"),
        ('"loaf.json"', '"cake.json"', "api/cake.json does not exist"),
    ],
)
def test_a_mistake_in_the_users_file_is_bad_input(check, repo, old, new, words):
    repo.write({**FILES, "api/plan.toml": PLAN.replace(old, new)})
    with pytest.raises(UsageError, match=words):
        check("@service api/plan.toml")


def test_a_schema_fetches_nothing(check, repo, site):
    repo.write({**FILES, "api/loaf.json": json.dumps({"$ref": f"{site.url}/schema"})})
    assert "leads outside the schema" in check("@service api/plan.toml").output
    assert site.asked == []
