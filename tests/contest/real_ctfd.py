"""Play against a real CTFd on loopback. It is not part of `make test`, as it needs CTFd.

python -m tests.contest.real_ctfd PATH/TO/CTFd PATH/TO/ITS/python [users|teams]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2

from tests.drills.contest_stage import clean_environment, until
from tests.drills.contest_story import tell
from tests.support.project import arena

SERVE = """import json, os, sys
from pathlib import Path
from werkzeug.serving import make_server
from CTFd import create_app
from CTFd.config import ServerConfig
from CTFd.models import Admins, Teams, Users, db
from CTFd.utils import set_config
from CTFd.utils.security.auth import generate_user_token

folder, mode = Path(sys.argv[1]), sys.argv[2]
app = create_app(type("Own", (ServerConfig,), {"CACHE_DIR": str(folder / "cache")}))
with app.app_context():
    for name in ("challenge", "account", "score"):
        set_config(name + "_visibility", "private")
    set_config("user_mode", mode)
    set_config("setup", True)
    people = [kind(name=n, email=n + "@example.invalid", password=n)
              for kind, n in ((Admins, "admin"), (Users, "player"))]
    db.session.add_all(people + [Teams(name="team", password="team", members=people[1:])])
    db.session.commit()
    tokens = [generate_user_token(person).value for person in people]
server = make_server("127.0.0.1", 0, app, threaded=True)
(folder / "draft").write_text(json.dumps([server.server_port, *tokens]))
os.rename(folder / "draft", folder / "ready")
server.serve_forever()
"""


def stock(admin, facts, modules=("alpha", "beta", "gamma")):
    """`alpha` has prerequisites; `beta` has names that tell nothing; no answer fits `gamma`."""
    ids = {}
    for module in modules:
        fact, earlier = facts[module, "close"], []
        flags = (fact["location"], fact["introduced"][:8], f"flag{{{fact['cwe']}}}")
        for level, flag in enumerate(flags, 1):
            name = f"Puzzle {'xyz'[level - 1]}" if module == "beta" else f"{module} - L{level}"
            made = {"name": name, "description": f"Audit `src/{module}.c`.", "category": "audit"}
            made |= {"value": 100, "type": "standard", "state": "visible", "max_attempts": 4}
            if module == "alpha" and earlier:
                made["requirements"] = {"prerequisites": earlier[-1:], "anonymize": level == 3}
            earlier.append(admin.post("/challenges", json=made).json()["data"]["id"])
            content = "nothing" if module == "gamma" else flag
            flag = {"challenge_id": earlier[-1], "type": "static", "content": content}
            admin.post("/flags", json=flag).raise_for_status()
        ids[module] = earlier
    return ids


def play(folder, url, admin, token):
    facts = tell(folder / "repo", ("alpha", "beta", "gamma"))
    ids = stock(admin, facts)

    def run(*words, key=token):
        done = arena("contest", *words, "--json", cwd=folder, env={"ARENA_CTFD_TOKEN": key})
        print(f"{words[0]}: exit {done.status}\n{done.err}", end="")
        return done

    def attempt(module, kind):
        return run("submit", facts[module, kind]["fix"]).json

    start = ("init", "--repo", "repo", "--baseline", "base", "--ctfd", url, "--reserve", 0)
    start += ("--map", "beta=" + ",".join(map(str, ids["beta"])))
    start += ("--format", "L2={commit:8}", "--format", "L3=flag{{cwe}}")
    assert "401" in run(*start, key="ctfd_wrong").err
    assert {c["id"] for c in run(*start).json["challenges"]} == {"alpha", "beta", "gamma"}
    run("scan", "--workers", 1)

    admin.patch("/configs", json={"paused": True}).raise_for_status()
    assert attempt("beta", "close")["attempt"]["outcome"] == "refused"
    admin.patch("/configs", json={"paused": False, "incorrect_submissions_per_min": 1})
    assert attempt("gamma", "copy")["attempt"]["outcome"] == "wrong"
    hasty = attempt("alpha", "close")["attempt"]
    assert hasty["outcome"] == "refused" and "too fast" in hasty["message"]
    assert [one["code"] for one in attempt("alpha", "close")["refusals"]] == ["cooldown"]
    admin.patch("/configs", json={"incorrect_submissions_per_min": 100})

    run("set", "--reserve", 1)
    view = run("play", "--workers", 1, "--max-time", 300).json
    levels = {c["id"]: c["tracks"][0]["level"] for c in view["challenges"]}
    assert levels == {"alpha": 3, "beta": 3, "gamma": 0}, levels
    kinds = {"correct": "accepted", "incorrect": "wrong"}
    theirs = admin.get("/submissions", params={"per_page": 100}).json()["data"]
    judged = [(one["provided"], kinds[one["type"]]) for one in theirs if one["type"] in kinds]
    ours = [(a["answer"], a["outcome"]) for a in view["ledger"] if a["outcome"] != "refused"]
    assert judged == ours and len(set(ours)) == len(ours) - 1  # Both closed tracks have one class.
    assert [c["wrong"] for c in view["challenges"] if c["id"] == "gamma"] == [3]
    print(f"CTFd's record and the ledger agree on {len(ours)} answers: {view['tally']}")


def start_alone(folder, url, admin, token, module, reserve):
    """Start a contest of its own, on one challenge whose first candidate is wrong."""
    folder = folder / module
    facts = tell(folder / "repo", (module,))
    for level_id in stock(admin, facts, (module,))[module]:
        admin.patch(
            f"/challenges/{level_id}", json={"max_attempts": 1 + reserve}
        ).raise_for_status()

    def run(*words):
        done = arena("contest", *words, cwd=folder, env={"ARENA_CTFD_TOKEN": token})
        print(f"{words[0]}: exit {done.status}\n{done.err}", end="")
        return done

    formats = ("--format", "L2={commit:8}", "--format", "L3=flag{{cwe}}")
    run("init", "--repo", "repo", "--baseline", "base", "--ctfd", url, *formats)
    run("set", "--reserve", reserve)
    return run, facts


def attempts_come_back(folder, url, admin, token):
    behaviour = {"max_attempts_behavior": "timeout", "max_attempts_timeout": 20}
    admin.patch("/configs", json=behaviour).raise_for_status()
    for module, reserve in (("delta", 0), ("epsilon", 1)):
        run, _ = start_alone(folder, url, admin, token, module, reserve)
        view = run("play", "--workers", 1, "--json").json
        assert [c["tracks"][0]["level"] for c in view["challenges"] if c["id"] == module] == [3]
        assert view["tally"]["wasted"] >= 1


def after_the_end(folder, url, admin, token):
    run, facts = start_alone(folder, url, admin, token, "zeta", 1)
    ended = {"end": int(time.time()) - 60, "view_after_ctf": True}
    admin.patch("/configs", json=ended).raise_for_status()
    done = run("play", "--workers", 1)
    assert f"accepted: zeta L1 {facts['zeta', 'close']['location']}" in done.err
    assert done.status == 0 and "once a contest has ended" in done.err


def main(checkout, python, mode="users"):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        env = {**clean_environment(), "ARENA_HOME": str(folder / "home")}
        os.environ.clear()
        os.environ.update(env)
        env |= {"DATABASE_URL": f"sqlite:///{folder}/ctfd.db", "UPDATE_CHECK": "false"}
        env |= {"LOG_FOLDER": scratch, "UPLOAD_FOLDER": scratch, "SECRET_KEY": "loopback"}
        with (folder / "log").open("wb") as log:
            server = subprocess.Popen(
                [python, "-c", SERVE, scratch, mode], cwd=checkout, env=env, stdout=log, stderr=log
            )
        try:
            until(lambda: (folder / "ready").exists() or server.poll() is not None, "CTFd")
            assert server.poll() is None, (folder / "log").read_text()
            port, admin, player = json.loads((folder / "ready").read_text())
            url = f"http://127.0.0.1:{port}"
            headers = {"Authorization": f"Token {admin}", "Content-Type": "application/json"}
            options = {"headers": headers, "timeout": 120, "trust_env": False}
            with httpx2.Client(base_url=f"{url}/api/v1", **options) as client:
                for scene in (play, attempts_come_back, after_the_end):
                    scene(folder, url, client, player)
        finally:
            server.kill()
            server.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
