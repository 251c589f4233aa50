import re
import tomllib
from importlib.resources import files

import pytest

from arena.trace.cwe import catalogue
from arena.trace.repository import Repository
from arena.trace.sift import security_signal
from arena.trace.trace import trace


def change(repo, old, new, message, name="a.c"):
    for line, text in ((old, "Start"), (new, message)):
        repo.commit({name: f"int work(struct job *job)\n{{\n  {line}\n  finish(job);\n}}\n"}, text)
    return Repository(repo.path)


@pytest.mark.parametrize(
    ("old", "new", "message", "expected"),
    [
        ("free(job);", "", "Avoid a use after free", "CWE-416"),
        ("strcpy(out, job->name);", "copy_at_most(out, job->name, 8);", "Update", "CWE-120"),
        ("run(job->next);", "if(!job->next) return 0;\n  run(job->next);", "Update", "CWE-476"),
        ("run(command, shell=True)", "run(words)", "Update", "CWE-78"),
        ("at = 1;", "at = 0;", "修复越界读", "CWE-125"),
        ("at = 1;", "at = 0;", "Mend it\n\nThis is CWE-369.", "CWE-369"),
    ],
)
def test_the_class_follows_from_what_the_fix_says_or_does(repo, old, new, message, expected):
    first = trace(change(repo, old, new, message), "HEAD").cwe[0]
    assert (first.id, first.name) == (expected, catalogue()[expected])
    assert first.why and 0 < first.confidence < 1


def test_every_signal_is_sound_and_the_extract_keeps_its_notice():
    data = files("arena.trace")
    for signal in tomllib.loads((data / "weaknesses.toml").read_text("utf-8"))["signal"]:
        assert {f"CWE-{number}" for number in signal.pop("classes")} <= set(catalogue())
        assert signal.pop("why") and set(signal) <= {"says", "adds", "removes", "touches"}
        assert not any(re.search(pattern, "") for pattern in signal.values())
    assert "The MITRE Corporation" in (data / "cwe.json").read_text("utf-8")


def test_security_fixes_score_above_chores(repo):
    def signal(new, message, name="a.c"):
        return security_signal(change(repo, "run(job);", new, message, name).commit("HEAD"))

    fix, reasons = signal("if(size > MAX) return -1;\n  run(job);", "Fix a buffer overflow")
    chore, _ = signal("start(job);", "Rename run")
    assert fix > 0.5 > 0.1 > chore > 0
    assert "overflow" in reasons[0]
    assert signal("run( job );", "Fix an overflow")[0] == 0
    assert signal("start(job);", "Describe CVE-2020-1", "docs/a.md")[0] == 0
