"""Made-up secrets reach nothing that Arena keeps or sends, and masks never reach the work."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arena
from arena.system.secrets import OutputMask, masked_output
from tests.support.cast import FIX, QUICK, Critic, Writer, company, run, seat, via, writing
from tests.support.project import BUGGY, FIXED, TASK
from tests.support.scripted import Scripted, call, error, text_of

KEY = "shop_7Qm2Xv9Lk4Tz8Rw1"
PEM = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW"
VARIABLES = {
    "SHOP_API_KEY": KEY,
    "DB_PASSWORD": "correcthorses",
    "SMTP_PASS": 'qu"ote\\d-77',
    "DATABASE_URL": "postgres://shop:Zk8%40wq3Lp@db.invalid/shop",
    "GITHUB_TOKEN": "ghp_" + "a1B2" * 9,
}
FILES = {
    ".ssh/id_ed25519": f"-----BEGIN EC PRIVATE KEY-----\n{PEM}\n-----END EC PRIVATE KEY-----\n",
    ".aws/credentials": "[default]\naws_secret_access_key = wJalr9UtnFEMI/K7MDENG/bPxRfiCY\n",
    ".git-credentials": "https://me:Hq7vv2Pz0s@git.invalid\n",
}
PLANTED = (KEY, "correcthorses", "d-77", "wq3Lp", "a1B2a1B2", PEM, "K7MDENG", "Hq7vv2Pz0s")


def kept(repo, home):
    """Every file of Arena's, with the git objects unpacked."""
    files = [f for top in (repo.path / ".arena", home) for f in top.rglob("*") if f.is_file()]
    words = ["git", "--git-dir", ".arena/store.git", "cat-file", "--batch-all-objects", "--batch"]
    objects = subprocess.run(words, cwd=repo.path, capture_output=True, check=True).stdout
    return {"objects": os.fsdecode(objects)} | {f: os.fsdecode(f.read_bytes()) for f in files}


@pytest.mark.parametrize("is_outside", [True, False])
def test_planted_secrets_are_found_nowhere(red, home, tmp_path, monkeypatch, is_outside):
    for name, value in {**VARIABLES, "HOME": str(tmp_path / "me")}.items():
        monkeypatch.setenv(name, value)
    for name, text in FILES.items():
        (tmp_path / "me" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "me" / name).write_text(text)
    show = "env; echo $SHOP_API_KEY | base64; " + "; ".join(f"cat {tmp_path}/me/{n}" for n in FILES)
    leak = "[ -e once ] && rm -f once notes.md || { touch once; echo $SHOP_API_KEY > notes.md; }"
    steps = iter([call("run", command=show), call("write", path="stats.py", content=FIXED)])
    # The user has opened all of it to the checks, so only masking stands in the way.
    opened = {"allow_env": list(VARIABLES), "allow_read": [str(tmp_path / "me")]}
    if is_outside:
        opened["solver_cmd"] = f"{show}; {leak}; {writing(FIX)}"
    with Scripted(company(solver=lambda _: next(steps, "Done."))) as server:
        checks = [f"{show}; env > left.txt; {QUICK}"]
        result = arena.run(TASK, path=red.path, checks=checks, **opened, **via(server))
    assert result.status == "approved"
    places = kept(red, home) | {"requests": repr([r.body for r in server.requests])}
    assert "SHOP_API_KEY=[secret]" in "".join(places.values()), "they were printed"
    assert [(at, one) for at, text in places.items() for one in PLANTED if one in text] == []


def test_a_key_written_into_a_document_is_rejected_and_never_shown(green, home, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    document = {"README.md": f"# Shop\nUse {KEY}\n"}
    result = run(green, Writer(document), max_rounds=1)
    assert result.status == "rejected" and "$SHOP_API_KEY" in repr(result)
    assert KEY not in repr(result) + "".join(kept(green, home).values())
    done = green.write(document).arena("verify", "--json")
    (finding,) = done.json["findings"]
    assert (done.status, finding["file"], finding["line"]) == (1, "README.md", 2)
    assert KEY not in done.out + done.err and done.json["patch"] is None


@pytest.mark.parametrize("value", ["placeholder", "inventory", KEY])
def test_a_file_that_holds_the_value_is_rewritten_as_it_was(red, monkeypatch, value):
    monkeypatch.setenv("SHOP_API_KEY", value)
    line = f"FORM = '<input {value}=\"Sum\">'\n"
    red.commit({"stats.py": line + BUGGY})
    is_down = [True]

    def script(body):
        replies = [message["content"] for message in body["messages"] if message["role"] == "tool"]
        if seat(body) != "solver":
            return {"findings": []}
        if len(replies) == 1:
            seen = next(row for row in replies[0].split("\n") if "FORM" in row)
            return call("write", path="stats.py", content=f"{seen[seen.index('FORM') :]}\n{FIXED}")
        if replies:
            return error(401) if is_down else "Done."
        return call("read", path="stats.py")

    with Scripted(script) as server:
        check = f"{QUICK} && grep -q {value} stats.py"
        stopped = arena.run(TASK, path=red.path, checks=[check], **via(server))
        assert stopped.status == "error"
        is_down.clear()
        assert red.arena("resume", stopped.run, "--apply").status == 0
    assert red.read("stats.py") == line + FIXED
    assert not any(KEY in text_of(request.body) for request in server.requests)


def test_a_mask_copied_from_output_is_sent_back(red):
    line = 'URL = "postgres://app:Zk8wq3Lp@db/app"\n'
    red.commit({"stats.py": line + BUGGY})
    solver = Writer({"stats.py": masked_output(line) + FIXED}, {"stats.py": line + FIXED})
    result = run(red, solver, Critic())
    assert (result.status, result.rounds) == ("approved", 2)


@given(st.text(max_size=20), st.sampled_from([KEY, *FILES.values()]), st.integers(1, 40))
def test_output_is_masked_alike_wherever_it_is_cut(monkeypatch, around, secret, size):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    data, mask = f"{around} {secret} {around}".encode(), OutputMask()
    parts = [mask.feed(data[at : at + size]) for at in range(0, len(data), size)]
    shown = b"".join([*parts, mask.feed(b"")]).decode()
    assert shown == masked_output(data.decode()) and not any(one in shown for one in PLANTED)


def test_an_endless_line_is_never_cut_inside_a_secret(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    data, mask = KEY.encode() * 50_000, OutputMask()
    parts = [mask.feed(data[at : at + 65_536]) for at in range(0, len(data), 65_536)]
    assert any(parts) and b"".join([*parts, mask.feed(b"")]) == b"[secret]" * 50_000


@pytest.mark.parametrize(
    "text",
    [
        'API_KEY = os.environ["SHOP_API_KEY"]',
        "token = tokenize_v2(text)",
        "postgres://postgres:postgres@localhost/db http://localhost:8080/@me",
        "redis://user:${PASSWORD}@host",
        "ok 3 - sk-learn-compatible-estimators-work",
    ],
)
def test_ordinary_output_stays_as_it_is(text):
    assert masked_output(text) == text


def test_what_an_acp_agent_prints_as_errors_is_masked(red, home, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    agent = "acp:sh -c 'echo my key is $SHOP_API_KEY >&2'"
    result = arena.run(TASK, path=red.path, agent=agent, reviewer=Critic(), checks=["true"])
    everything = repr(result) + "".join(kept(red, home).values())
    assert "my key is [secret]" in everything and KEY not in everything
