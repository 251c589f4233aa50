"""Each example is read by the code that would read a user's copy of it."""

import dataclasses
import importlib.util
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest
import yaml

from arena import settings
from arena.agents.external.command import attempt_from
from arena.agents.judging.findings import parse_findings
from arena.agents.judging.tester import parse_requirements
from arena.batch.rows import read_rows
from arena.checks import builtin
from arena.checks.builtin.service.plan import read_plan
from arena.cli.main import arena
from arena.contest.platform import Submission
from arena.contest.platforms import command as adapter
from arena.contest.platforms import key
from arena.core.codec import dump, load
from arena.core.evidence import is_builtin
from arena.engine.guidance import Guidance
from arena.roles import lessons
from tests.docs.manual import INLINE, ROOT, SHELLS, block, calls, examples
from tests.surface.calling import say

_LANGUAGES = {INLINE, *SHELLS, "toml", "python", "markdown", "csv", "json", "yaml", "text"}


def each(*languages):
    return pytest.mark.parametrize("example", examples(*languages), ids=str)


def test_no_block_is_in_a_language_that_nothing_here_reads():
    assert {example.language for example in examples()} <= _LANGUAGES


def parse(words, command=arena):
    """The last command's values. Nothing is run."""
    if isinstance(command, click.Group) and words and not words[0].startswith("-"):
        if (inner := command.get_command(None, words[0])) is None:
            raise click.UsageError(f"there is no command {words[0]}")
        return parse(words[1:], inner)
    return command.make_context(command.name, words).params


def fault(words, is_inline):
    """A mention in a sentence may leave out what is required, or name a value as N or FILE."""
    try:
        values = parse(words)
    except click.exceptions.Exit:
        return None
    except (click.MissingParameter, click.BadOptionUsage, click.exceptions.NoArgsIsHelpError) as e:
        return None if is_inline else e.format_message()
    except click.UsageError as error:
        is_named = isinstance(error, click.BadParameter) and re.search(r"'[A-Z]+'", error.message)
        return None if is_named else error.format_message()
    for check in (*values.get("checks", ()), *values.get("holdouts", ())):
        if is_builtin(check):
            builtin.parse(check)
    return None


def test_every_arena_line_parses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("receipt.json", "tasks.csv"):
        (tmp_path / name).touch()
    lines = [(x, words) for x in examples(INLINE, *SHELLS) for words in calls(x, "arena")]
    said = ((x, words, fault(list(words), x.language == INLINE)) for x, words in lines)
    assert [f"{x}: arena {' '.join(words)}: {why}" for x, words, why in said if why] == []
    assert len(lines) > 100


@pytest.mark.parametrize("line", ["rnu x", "run x --chek y", "run", "list x", "list --limit many"])
def test_a_wrong_line_would_be_noticed(line):
    assert fault(line.split(), is_inline=False)


def test_every_make_target_and_script_exists():
    rules = re.findall(r"(?m)^([\w -]+):", (ROOT / "Makefile").read_text())
    targets = {target for rule in rules for target in rule.split()}
    for example in examples(INLINE, "", "sh"):
        assert {words[0] for words in calls(example, "make")} <= targets, example
        for words in calls(example, "python"):
            name = words[1] if words[0] == "-m" else words[0].removesuffix(".py").replace("/", ".")
            if name.startswith(("benchmarks.", "tests.", "training.")):
                assert importlib.util.find_spec(name), f"{example}: {name}"


@each("toml")
def test_toml_loads(example, home):
    table, data = tomllib.loads(example.text), example.text.encode()
    if "request" in table:
        assert len(read_plan(table, "").request) == len(table["request"])
    elif "kinds" in table:
        role = block("roles.md", "role_id:").encode()
        files = {".arena/roles/matrix.toml": data, ".arena/roles/example.md": role}
        assert Guidance(settings.Home.find(), files).library.matrix.kinds.keys() >= {
            *table["kinds"]
        }
    else:
        (home / "arena.toml").write_bytes(data)
        root = next(map(Path, table.get("project", ())), None)
        loaded = settings.load({}, home=settings.Home.find(), root=root)
        assert loaded != settings.Settings()
        for check in filter(is_builtin, loaded.checks):
            builtin.parse(check)


@each("python")
def test_python_runs(example, repo):
    repo.commit({file.name: file.read_text() for file in ROOT.glob("src/arena/example/*.py")})
    assert "assert " in example.text, "An example shows what comes of it with an assert"
    subprocess.run([sys.executable, "-c", example.text], cwd=repo.path, check=True)


@each("markdown")
def test_roles_and_lessons_load(example):
    if named := re.search(r"role_id: (\S+)", example.text):
        files = {".arena/roles/example.md": example.text.encode()}
        assert "{{" not in Guidance(settings.Home.find(), files).library.prompt(named[1])
    else:
        lesson = lessons.parse(example.text.encode(), ".arena/lessons/example.md")
        assert lesson.text == example.text.rpartition("---")[2].strip()


@each("csv")
def test_tables_load(example, tmp_path):
    header, *rows = example.text.splitlines()
    if example.page == "contest.md":
        assert set(header.split(",")) <= set(key._COLUMNS)
    else:
        read = read_rows(example.text.encode(), "tasks.csv", tmp_path, warn=pytest.fail)
        assert len(read) == len(rows)


@each("json")
def test_json_is_what_arena_sends_and_reads(example):
    if "findings" in example.text:
        [written], [read] = json.loads(example.text)["findings"], parse_findings(example.text)
        assert written.items() <= dataclasses.asdict(read).items()
        return
    if "requirements" in example.text:
        [test] = parse_requirements(example.text)
        assert test.quote and test.command
        return
    _, snapshot, request, response = filter(None, example.text.splitlines())
    assert adapter.read_snapshot(snapshot.encode()).challenges
    assert json.loads(request) == {
        "action": "submit",
        **dump(load(json.loads(request), Submission)),
    }
    assert json.loads(response).items() <= dump(adapter.read_response(response.encode())).items()


@each("yaml")
def test_a_workflow_gives_the_action_its_own_inputs(example):
    [job] = yaml.safe_load(example.text)["jobs"].values()
    [given] = (step["with"] for step in job["steps"] if "/arena@" in step.get("uses", ""))
    assert given.keys() <= yaml.safe_load((ROOT / "action.yml").read_text())["inputs"].keys()
    assert not fault(["verify", *given.get("args", "").split()], is_inline=False)


def test_the_way_to_give_up_is_understood():
    assert attempt_from(block("agents.md", "GIVE UP")).gave_up


def test_the_classifier_prints_what_its_page_shows():
    [example] = examples("console", page="routing.md")
    [words] = calls(example, "arena")
    assert say(*words) == example.text.partition("\n")[2]
