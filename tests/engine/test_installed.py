"""The package as a user gets it: the wheel, the manual's links and the real model."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import arena
from arena.settings import Home
from tests.support.project import arena as command

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("arena_harness-*.whl"))).namelist())
    files = (p for p in (ROOT / "src").rglob("*") if p.is_file() and p.suffix != ".pyc")
    assert {file.relative_to(ROOT / "src").as_posix() for file in files} <= packed


def test_importing_arena_loads_nothing_and_every_public_name_exists():
    code = "import sys, arena; print([name for name in sys.modules if name.startswith('arena.')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
    assert all(getattr(arena, name).__name__ == name for name in arena.__all__)


def test_every_link_in_the_manual_leads_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_demo_hires_nobody_from_the_users_own_settings(tmp_path):
    settings = Home.find().settings
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text('strong_model = "openai:paid"\nreferee_model = "anthropic:paid"\n')
    words = ("demo", "--solver-cmd", "true", "--reviewer-cmd", "true", "--max-rounds", "1")
    done = command(*words, "--json", cwd=tmp_path, env={"TMPDIR": str(tmp_path)})
    assert done.json["status"] == "rejected", done.err


@pytest.mark.model
def test_a_real_model_is_approved_exactly_when_the_demos_tests_pass(tmp_path):
    model = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    words = ("demo", "--model", model, "--max-rounds", "2", "--json")
    result = command(*words, cwd=tmp_path, env={"TMPDIR": str(tmp_path)}).json
    folder = next(tmp_path.glob("arena-demo-*"))
    tests = subprocess.run([sys.executable, "-m", "unittest"], cwd=folder, capture_output=True)
    assert result["status"] == ("approved" if tests.returncode == 0 else "rejected")
    assert result["usage"]["output_tokens"] > 0 and result["usage"]["cost"] == 0
