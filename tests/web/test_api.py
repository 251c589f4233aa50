import html

from arena.journal.views.run_state import RunState
from tests.web import stage


def test_the_api_says_what_the_commands_say(board, repo, run):
    assert board.client.get("/api/runs").json() == repo.arena("list", "--json").json
    shown = repo.arena("show", run, "--json").json
    assert board.client.get(f"/api/runs/{run[:6]}").json() == shown
    assert board.client.get("/runs/last").headers["location"] == f"{board.url}/runs/{run}"


def test_the_openapi_document_holds_the_supported_routes(empty_board):
    document = empty_board.client.get("/api/openapi.json").json()
    actions = [f"/api/runs/{{run}}{action}" for action in ("", "/accept", "/reject", "/cancel")]
    assert set(document["paths"]) == {"/api/runs", "/api/events", *actions}
    assert document["components"]["securitySchemes"]["HTTPBearer"]["scheme"] == "bearer"


def test_runs_come_in_pages(board, repo, run, monkeypatch):
    later = stage.answered(repo)
    [first] = board.client.get("/api/runs?limit=1").json()
    [second] = board.client.get("/api/runs", params={"before": first["started"]}).json()
    assert (first["run"], second["run"]) == (later, run)
    monkeypatch.setattr("arena.web.inbox.ROWS", 1)
    older = f"/?show=all&before={first['started']}"
    assert (
        html.escape(older) in (newest := board.client.get("/?show=all").text) and run not in newest
    )
    assert run in board.client.get(older).text


def test_accept_and_reject_are_recorded_and_announced(board, repo, run):
    with board.client.stream("GET", "/api/events", params={"run": run}) as events:
        messages = filter(None, events.iter_lines())
        first = next(messages)
        assert board.client.post(f"/api/runs/{run}/accept").status_code == 204
        assert next(messages) != first
    assert board.client.get("/api/runs").json()[0]["accepted"] is True
    reason = "An empty list must raise ValueError."
    taught = board.client.post(f"/api/runs/{run}/reject", json={"reason": reason}).json()
    assert reason in repo.read(f".arena/lessons/{taught['lesson']}.md")
    assert board.client.get("/api/runs").json()[0]["accepted"] is False
    assert board.run_store.journal.audit(run) is None


def test_bad_requests_get_one_sentence_and_record_nothing(board, run):
    reject, as_json = f"/api/runs/{run}/reject", {"Content-Type": "application/json"}
    for answer, status, words in (
        (board.client.get("/api/runs/nothing"), 404, "no run 'nothing'"),
        (board.client.get("/api/events?run=%00"), 404, "no run"),
        (board.client.get("/api/runs?limit=0"), 422, "query limit"),
        (board.client.post(reject, json={"reason": " "}), 400, "reason is empty"),
        (board.client.post(reject, json={}), 422, "body reason"),
        (board.client.post(reject, content="{", headers=as_json), 422, "JSON"),
        (board.client.post(f"/api/runs/{run}/cancel"), 409, "not running"),
    ):
        assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text
    assert board.client.get("/api/runs").json()[0]["accepted"] is None


def test_an_altered_run_shows_its_audit_and_no_verdict(board, run):
    edit = "UPDATE events SET data = replace(data, 'median', 'mode') WHERE run = ? AND seq = 1"
    board.run_store.journal.database.query(edit, run)
    assert board.client.get("/api/runs").json()[0]["status"] == "altered"
    assert "Approved" not in board.client.get("/").text
    page = board.client.get(f"/runs/{run}")
    assert page.status_code == 409 and "event 1 was edited" in page.text
    assert board.client.post(f"/api/runs/{run}/accept").status_code == 409


def test_an_edited_summary_does_not_change_the_list(board):
    board.run_store.journal.database.query(
        "UPDATE runs SET summary = replace(summary, 'approved', 'rejected')"
    )
    assert board.client.get("/api/runs").json()[0]["status"] == "approved"


def test_only_recorded_files_are_served_and_never_as_active_content(board, repo, run):
    folder, files = repo.path / ".arena" / "runs" / run, f"/runs/{run}/files"
    (folder / "change.patch").unlink()
    patch = board.client.get(f"{files}/change.patch")
    assert stage.MARKUP in patch.text
    assert patch.headers["content-type"].startswith("text/plain")
    assert patch.headers["content-security-policy"] == "sandbox"
    assert patch.headers["x-content-type-options"] == "nosniff"
    (folder / "receipt.json").unlink()
    (folder / "receipt.json").symlink_to(repo.path / "stats.py")
    for path in ("receipt.json", "lock", "..%2F..%2Fjournal.db", "%00", ""):
        assert board.client.get(f"{files}/{path}").status_code == 404, path


def test_a_run_whose_trees_are_gone_still_has_its_page(board, repo, run):
    tree = RunState(board.run_store.journal.events(run)).concluded.tree
    [stored] = repo.path.glob(f"**/objects/{tree[:2]}/{tree[2:]}")
    stored.unlink()
    page = board.client.get(f"/runs/{run}").text
    assert "no longer in the repository" in page and "Name the middle" in page
