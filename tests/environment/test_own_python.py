"""Arena works from the project's own .venv, though `setup` puts another in its place."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import arena

PAGE = '<!doctype html><html lang="en"><title>Shop</title><main><h1>Shop</h1></main></html>'
SETTINGS = 'setup = "python3 -m venv --without-pip .venv"\nservices = ["true"]\n'
# The server must get the Python of `setup`, which has none of Arena's packages.
SERVE = "! python -c 'import msgspec' && python -m http.server $PORT -b 127.0.0.1"


def install_arena(repo, *options):
    venv = repo.path / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", *options, venv], check=True)
    packages = next(venv.glob("lib/*/site-packages"))
    shutil.copytree(Path(arena.__file__).parent, packages / "arena")
    (packages / "others.pth").write_text(sysconfig.get_path("purelib"))
    return venv / "bin/python"


@pytest.mark.parametrize(
    ("sandbox", "options", "check"),
    [
        ("bubblewrap", [], "@page index.html"),
        ("bubblewrap", ["--copies"], f'@service / --serve "{SERVE}"'),
        ("landlock", ["--copies"], f'@service / --serve "{SERVE}"'),
    ],
)
def test_built_in_checks_and_services_start(repo, home, monkeypatch, sandbox, options, check):
    monkeypatch.setenv("ARENA_SANDBOX", sandbox)
    repo.commit({".gitignore": ".venv\n", "README.md": "A shop.\n"})
    (home / "arena.toml").write_text(SETTINGS)
    change = {"index.html": PAGE} if "@page" in check else {"app.py": ""}
    python = install_arena(repo.write(change), *options)
    words = [python, "-P", "-m", "arena", "verify", "--json", "--check", check]
    done = subprocess.run(words, cwd=repo.path, capture_output=True, text=True)
    assert json.loads(done.stdout)["status"] == "approved", done.stdout + done.stderr
