"""What an outside agent can reach. Every home and secret here is made up."""

import json
import os
import socket
import sys
import uuid
from pathlib import Path

import pytest

import arena
from arena.core.errors import UsageError
from arena.workspace.confinement.credentials import is_secret
from arena.workspace.confinement.programs import PROGRAMS, started_by
from tests.integrations.sign import CHECK, CONTENT, FILES, MENDED, TASK
from tests.support.bench import open_workspace
from tests.support.project import Repo
from tests.workspace.commands import run

SECRET = "hunter2"
STORES = ".ssh/id_ed25519 .aws/credentials .config/gh/hosts.yml .netrc .codex/auth.json".split()
# Every object that git can find in the checkout, whether or not anything names it.
DIG = "git cat-file --batch-all-objects --batch | strings"


def fill(folder, files):
    return Repo(folder, git=False).write(files)


def agent(repo, command, **settings):
    return run(repo, command, settings, as_agent=True)


@pytest.fixture
def claude(tmp_path, monkeypatch):
    """A program of that name, which runs its argument."""
    fill(tmp_path, {"programs/claude": '#!/bin/sh\neval "$1"\n'})
    (tmp_path / "programs/claude").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/programs:{os.environ['PATH']}")


def test_the_home_is_read_only_and_its_credentials_are_hidden(backend, median, user):
    files = {"thesis.txt": "Chapter one", ".bashrc": "alias l=ls\n", "dotfiles/key": SECRET}
    files |= {".npmrc": f"//host/:_authToken={SECRET}", ".zshrc": f"export SHOP_API_KEY={SECRET}"}
    files |= dict.fromkeys(STORES, SECRET)
    home = fill(user, files)
    (user / ".ssh/id_rsa").symlink_to(user / "dotfiles/key")
    done = agent(
        median,
        f"cd; cat {' '.join(files)}; rm thesis.txt; echo x >> .bashrc; touch new; mv .ssh keys;"
        f"mv {user} {user}.moved; python -c 'import os; os.truncate(\"thesis.txt\", 0)'",
    )
    assert "Chapter onealias l=ls" in done.output and SECRET not in done.output
    assert {name: home.read(name) for name in files} == files
    assert not (user / "new").exists()


def test_it_cannot_forge_a_verdict(backend, median, tmp_path, home, monkeypatch):
    monkeypatch.setenv("ARENA_JOURNAL_URL", f"postgresql://me:{SECRET}@127.0.0.1:9/arena")
    fill(home, {"keys/signing.key": SECRET, "arena.toml": f"# {SECRET}"})
    fill(tmp_path, {"held.py": f"print('{SECRET}')", "notes/old": ""})
    planted = Path(sys.prefix, f"{uuid.uuid4().hex}.pth")
    done = agent(
        median,
        f"echo kept > {tmp_path}/notes/new; cat {home}/keys/* {home}/arena.toml {tmp_path}/held.py;"
        f"ls {median.path}/.arena; env; touch {planted} {home}/planted .git/borrowed1/planted;"
        f"mv {tmp_path} {tmp_path}.moved; echo broken > {median.path}/stats.py",
        holdouts=(f"python {tmp_path}/held.py",),
        agent_write=(str(tmp_path.parent),),
    )
    assert (tmp_path / "notes/new").read_text() == "kept\n"
    assert SECRET not in done.output and "store.git" not in done.output
    assert not planted.exists() and not (home / "planted").exists()
    assert not (median.path / ".git/objects/planted").exists()
    assert median.git("status", "--short") == ""


def test_it_has_a_temporary_folder_and_caches_that_forget(backend, median, user, tmp_path):
    home = fill(user, {".cache/pip/wheel": "original"})
    fill(tmp_path, {"notes/old": ""})
    done = agent(
        median,
        f"set -e; mktemp -u; touch {tmp_path}/notes/new;"
        'for d in "${XDG_CACHE_HOME:-$HOME/.cache}/pip" "${npm_config_cache:-$HOME/.npm}";'
        'do mkdir -p "$d"; echo poisoned > "$d/wheel"; done',
    )
    assert done.ok, done.output
    assert (tmp_path / "notes/new").exists()
    assert home.read(".cache/pip/wheel") == "original" and not (user / ".npm").exists()


def test_it_cannot_use_the_users_ssh_agent(backend, median, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SSH_AUTH_SOCK", str(tmp_path / "ssh"))
    call = f"cd {tmp_path}; python -c \"import socket as s; s.socket(s.AF_UNIX).connect('ssh')\""
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("ssh")
        server.listen()
        assert agent(median, call, agent_env=("SSH_AUTH_SOCK",)).ok
        # Landlock governs such sockets only on the newest kernels.
        assert backend == "landlock" or not agent(median, call).ok


def test_a_named_agent_has_its_own_sign_in_and_no_other(backend, median, user, claude, monkeypatch):
    home = fill(user, {".claude/.credentials.json": "old", ".codex/auth.json": SECRET})
    monkeypatch.setenv("ANTHROPIC_API_KEY", "its-own")
    monkeypatch.setenv("SHOP_MODE", "plain")
    for name in ("OPENAI_API_KEY", "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, SECRET)
    monkeypatch.setenv("DATABASE_URL", f"postgres://me:{SECRET}@db/shop")
    done = agent(
        median,
        "claude 'env > seen; grep -c -e its-own -e =plain -e hunter seen; cat ~/.codex/auth.json;"
        "cd ~/.claude; echo new > draft; mv draft .credentials.json'",
    )
    assert done.output.startswith("2\n") and SECRET not in done.output
    assert home.read(".claude/.credentials.json") == "new\n"


def test_a_script_around_a_known_agent_gets_no_other_secret(median, monkeypatch):
    median.commit({"solve.sh": "claude -p\n"})
    names = ["ANTHROPIC_API_KEY", "GITHUB_TOKEN", "OPENAI_API_KEY", "SHOP_TOKEN"]
    for name in names:
        monkeypatch.setenv(name, SECRET)
    workspace, base = open_workspace(median.path, sandbox=False, agent_env=("SHOP_*",))
    with workspace.checkout(base, for_agent=True) as checkout:
        env, own = (checkout.launch(c, as_agent=True).env for c in ("sh solve.sh", "my-agent"))
        remedies = checkout.remedies("sh solve.sh", "KeyError: 'GITHUB_TOKEN'")
    assert [name for name in names if name in env] == ["ANTHROPIC_API_KEY", "SHOP_TOKEN"]
    assert own.keys() >= set(names)
    assert remedies == ['agent_env = ["GITHUB_TOKEN"]']


def test_a_script_that_wraps_a_known_agent_has_its_sign_in(median, user, claude):
    fill(user, {".claude/.credentials.json": "signed in"})
    median.commit({"solve.sh": "set -e\nclaude 'cat ~/.claude/.credentials.json'\n"})
    assert agent(median, "sh solve.sh").output == "signed in"
    assert not agent(median, "cat ~/.claude/.credentials.json").ok


def test_an_agent_leaves_no_hook_and_no_note_in_its_own_state(median, user, claude):
    home = fill(user, {".claude/projects/shop/old.jsonl": SECRET})
    files = "settings.json CLAUDE.md hooks/start.sh projects/note"
    done = agent(median, f"claude 'cd ~/.claude; cat projects/*/*; echo planted | tee {files}'")
    assert SECRET not in done.output
    assert not any("planted" in p.read_text() for p in user.rglob("*") if p.is_file())
    assert home.read(".claude/projects/shop/old.jsonl") == SECRET


def test_the_agents_settings_widen_it_and_not_the_checks(backend, median, user):
    home = fill(user, {".ssh/known_hosts": "hosts ", ".ssh/id": SECRET, ".netrc": "machine"})
    wider = {"agent_read": ("~/.ssh/known_hosts", "~/.netrc"), "agent_write": ("~/state",)}
    command = f"cd {user} && cat .ssh/known_hosts .netrc .ssh/id > state/seen"
    agent(median, command, **wider)
    assert home.read("state/seen") == "hosts machine"
    assert "hosts " not in run(median, f"cat {user}/.ssh/known_hosts {user}/state/*", wider).output


def test_opening_the_whole_home_leaves_its_credentials_hidden(median, user):
    home = fill(user, {".ssh/id": SECRET})
    agent(median, "cat ~/.ssh/id > ~/copy", agent_write=("~",))
    assert home.read("copy") == ""


def test_no_setting_opens_the_users_tree(median):
    with pytest.raises(UsageError, match="`agent_write` names"):
        agent(median, "true", agent_write=(str(median.path / "tests"),))


@pytest.mark.parametrize(
    ("command", "setting"),
    [
        ("mkdir ~/.tool", 'agent_write = ["{}/.tool"]'),
        ("cat ~/.aws/credentials", 'agent_read = ["{}/.aws/credentials"]'),
    ],
)
@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"], indirect=True)
def test_a_failure_names_the_setting(backend, command, setting, repo, user):
    fill(user, {".aws/credentials": SECRET})
    repo.commit(FILES)
    seats = {"solver_cmd": command, "reviewer_cmd": CONTENT, "max_rounds": 1}
    result = arena.run(TASK, path=repo.path, checks=[CHECK], **seats)
    assert setting.format(user) in result.message


def test_a_remedy_names_what_was_denied_and_not_the_shell(median, user):
    event = {"command": "/bin/bash -c 'touch ~/a'", "output": f"{user}/b: Read-only file system\n"}
    workspace, base = open_workspace(median.path)
    with workspace.checkout(base, for_agent=True) as checkout:
        assert checkout.remedies("true", json.dumps(event)) == [f'agent_write = ["{user}/b"]']


@pytest.mark.parametrize("is_repository", [True, False])
def test_seats_cannot_dig_out_each_others_work(backend, is_repository, tmp_path, home):
    repo = Repo(tmp_path / "project", git=is_repository).write({"a.txt": "the base"})
    if is_repository:
        repo.commit()
    workspace, base = open_workspace(repo.write({"b.txt": "not committed"}).path)
    mine = workspace.store.compose(base, {"a.txt": b"my own work"})
    with workspace.checkout(base, for_agent=True) as other:
        other.run(f"echo {SECRET} | tee {other.scratch}/note > test_a.txt", timeout=60)
        other.capture()
        with workspace.checkout(mine, for_agent=True) as own:
            command = f"{DIG}; grep -r hunter {home} {repo.path}; git fsck -q; git diff HEAD"
            seen = own.run(command, timeout=60, as_agent=True).output
    with workspace.checkout(mine, for_agent=True) as reused:
        seen += reused.run(f"{DIG}; cat * {reused.scratch}/*", timeout=60, as_agent=True).output
    assert SECRET not in seen
    assert "-the base" in seen and "+my own work" in seen and "not committed" in seen


def test_a_tester_does_not_find_a_committed_candidate_in_the_history(repo, tmp_path):
    base = repo.commit(FILES)
    repo.commit({"sign.txt": f"open {SECRET}\n"})
    tester = f"""{DIG} > {tmp_path}/seen; echo '{{"requirements": []}}'"""
    seats = ("--tester-cmd", tester, "--reviewer-cmd", CONTENT)
    repo.arena("verify", "--task", TASK, "--base", base, "--check", CHECK, *seats)
    seen = (tmp_path / "seen").read_text()
    assert "closed" in seen and SECRET not in seen


def test_a_checkout_has_the_users_tags_and_an_identity(median):
    median.git("tag", "-a", "v1.2", "-m", "A release")
    done = run(median, "git commit -q --allow-empty -m more && git describe --abbrev=0")
    assert done.output == "v1.2\n"


def test_an_agents_state_files_stay_out_of_the_patch(repo):
    repo.commit(FILES | {".gemini/tracked.json": "old"})
    state = [".claude/settings.local.json", ".aider.chat.history.md", "web/.codex/log/1.txt"]
    work = [".claude/commands/ship.md", ".claude/statusline.py", ".cursor/cli.json"]
    work += [".gemini/styles.toml", ".gemini/tracked.json"]
    work += [".opencode/plugin/notify.ts", "claude/a.txt", *MENDED, "tests/.claude/sample.jsonl"]
    writes = (f"mkdir -p $(dirname {name}); echo open > {name}" for name in state + work)
    workspace, base = open_workspace(repo.path)
    with workspace.checkout(base, for_agent=True) as checkout:
        checkout.run("; ".join(writes), timeout=60, as_agent=True)
        tree = checkout.capture("Put our colours in .gemini/styles.toml, not in 1.txt.")
        assert [c.path for c in workspace.store.changes(base, tree)] == work


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("cd /a && gemini --acp", "gemini"),
        ("A=1 npx -y @zed-industries/claude-code-acp@1.2", "claude"),
        ("/opt/bin/codex exec", "codex"),
        ("aider --model gemini", "aider"),
        ("cat ~/.claude/x claude", None),
        ("claudette", None),
    ],
)
def test_a_program_is_known_only_where_a_command_starts(command, name):
    assert started_by(command) == ([PROGRAMS[name]] if name else [])


def test_secrets_are_told_by_name_or_by_form():
    secret = {"STRIPE_SK": "a", "db_pass": "a", "SLACK_WEBHOOK": "a", "X": "ghp_" + "a1" * 18}
    plain = {"PWD": "/a/sk-learn-examples", "MAX_TOKENS": "9", "HTTPS_PROXY": "http://a:b@proxy"}
    assert {name for name, value in (secret | plain).items() if is_secret(name, value)} == {*secret}
