"""Links and editable installs lead to the candidate, and never to the user's own files."""

import subprocess
import sys

import pytest

from tests.support.bench import open_workspace
from tests.support.project import Repo


@pytest.fixture(params=["bubblewrap", "landlock", "none"])
def output_on(request, monkeypatch):
    if request.param != "none":
        monkeypatch.setenv("ARENA_SANDBOX", request.param)

    def output(repo, edits, command):
        workspace, base = open_workspace(repo.path, sandbox=request.param != "none")
        with workspace.checkout(workspace.store.compose(base, edits)) as checkout:
            return checkout.run(command, timeout=60).output

    return output


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


@pytest.mark.parametrize("is_used_by_a_dependency", [False, True])
def test_a_workspaces_package_is_the_candidates(output_on, is_used_by_a_dependency, repo):
    source = "packages/calc/index.js"
    repo.commit({source: "module.exports = 'base'", "package.json": "{}"})
    uses = "require('calc')" if is_used_by_a_dependency else "'candidate'"
    repo.write({"node_modules/other/index.js": f"module.exports = {uses}"})
    if is_used_by_a_dependency:
        repo.write({"node_modules/other/package.json": '{"peerDependencies": {"calc": "*"}}'})
    link(repo.path / "node_modules/calc", "../packages/calc")
    link(repo.path / "node_modules/@shop/calc", "../../packages/calc")
    link(repo.path / "node_modules/.bin/calc", "../calc/index.js")
    command = "node -p \"['calc', '@shop/calc', 'other'].map(require).join()\""
    edit = "module.exports = 'candidate'"
    output = output_on(repo, {source: edit.encode()}, f"{command}; cat node_modules/.bin/calc")
    assert output == f"candidate,candidate,candidate\n{edit}"
    assert repo.read("node_modules/calc/index.js") == "module.exports = 'base'"


@pytest.mark.parametrize("is_linked_worktree", [False, True])
def test_an_editable_install_imports_the_candidate(
    output_on, is_linked_worktree, repo, tmp_path, monkeypatch
):
    repo.commit({"src/shop.py": "print('base')"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    [packages] = repo.path.glob(".venv/lib/python*/site-packages")
    (packages / "shop.pth").write_text(f"{repo.path}/src\n")
    monkeypatch.setenv("PATH", f"{repo.path}/.venv/bin", prepend=":")
    if is_linked_worktree:
        repo.git("worktree", "add", "-q", str(tmp_path / "linked"))
        repo = Repo(tmp_path / "linked", git=False)
    edits = {"src/shop.py": b"print('candidate')"}
    assert output_on(repo, edits, "python -c 'import shop'") == "candidate\n"
