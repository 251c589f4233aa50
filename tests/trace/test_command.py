import pytest

from tests.models.helpers import SMALL
from tests.support.scripted import Scripted, call, error
from tests.trace.history import COPY


def test_json_keeps_the_contract(history, tmp_path):
    done = history.repo.arena(
        "trace", "v4", "--repo", history.path, "--baseline", history.edit, "--json"
    )
    found = done.json
    assert (done.status, done.err) == (0, "")
    assert (found["locations"][0]["file"], found["locations"][0]["line"]) == ("packet.c", 19)
    assert found["introduced"][0]["commit"] == history.origin
    assert found["cwe"][0]["id"] == "CWE-122"
    for name in ("introduced", "cwe"):
        confidences = [item["confidence"] for item in found[name]]
        assert confidences == sorted(confidences, reverse=True)
        assert all(item["why"] for item in found[name])


def test_the_report_shows_both_versions_and_the_releases(history):
    out = history.repo.arena("trace", "v4", "--baseline", history.edit).out
    for part in ("packet.c:19", "before the fix: names.c:12", history.origin[:12], "v2 to v3"):
        assert part in out


def test_a_repositorys_text_cannot_drive_the_terminal(repo):
    repo.commit({"a.c": COPY.replace("+ 1", "+ '\x1b[2J'")}, "Start \x1b]0;title\x07")
    repo.commit({"a.c": COPY}, "Mend \x1b[31m")
    out = repo.arena("trace", "HEAD").out
    assert "memcpy" in out and "\x1b" not in out


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["v1"], "first commit"),
        (["v4", "--baseline", "v9"], "`v9` names no commit"),
        (["v4", "--repo", ".."], "not a git repository"),
        (["v4", "--repo", "names.c"], "not a folder"),
        (["v4", "--model", "nothing"], "not a model"),
        (["v4", "--affects", "v9"], "`v9` names no commit"),
        (["v4", "--affects", "w*"], "matches no tag"),
        (["v3", "--origin", "v4"], "no ancestor of the fix"),
        (["v4", "--agent", "nobody"], "Choose claude"),
        (["v4", "--agent", "claude", "--model", "openai:x"], "either a model or an agent"),
    ],
)
def test_bad_input_gets_one_line(history, words, said):
    done = history.repo.arena("trace", *words)
    assert (done.status, done.out, len(done.err.splitlines())) == (2, "", 1)
    assert said in done.err


def test_a_model_over_the_wire_and_its_failure(history):
    answer = call("answer", commit=history.origin, quote="", why="It copies one byte more")
    with Scripted([call("search", text="memcpy"), answer, error(401)]) as server:
        found = history.repo.arena("trace", "v4", "--json", *server.model_flags).json
        failed = history.repo.arena("trace", "v4", "--json", *server.model_flags)
    assert "Move names" in server.requests[1].body["messages"][-1]["content"]
    assert "one byte more" in found["introduced"][0]["why"] and found["usage"]["calls"] == 2
    assert failed.status == 3 and failed.json["introduced"][0]["commit"] == history.origin


@pytest.mark.model
def test_a_real_small_model_cannot_overturn_clear_evidence(history):
    found = history.repo.arena("trace", "v4", "--json", "--model", SMALL).json
    assert found["usage"]["calls"] == 1 and found["introduced"][0]["commit"] == history.origin
    assert any("the model chose it" in weakness["why"] for weakness in found["cwe"])
