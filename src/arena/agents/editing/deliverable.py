"""Tells from a task's words which new files it calls for."""

import re
from pathlib import PurePosixPath

from arena.agents.editing.clues import CODE, PROSE, Clues, spelt, usual_suffix
from arena.agents.editing.source import words
from arena.languages.registry import LANGUAGES

_WRITING = re.compile(
    r"\b(article|essay|report|post|story|poem|letter|summar[yi]\w*|analy[sz]\w+|guide|tutorial"
    r"|proposal|overview|notes?|readme|plan)\b|文章|短文|报告|博客|故事|总结|分析|指南|教程|方案|一篇",
    re.IGNORECASE,
)
_CODING = re.compile(
    r"\b(function|script|class|program|module|bug|fix|cli)\b|函数|脚本|程序|修复|\w\(", re.I
)
_CREATING = re.compile(
    r"\b(add|create|write|implement|new|build|make)\b|添加|新增|创建|实现|写|增加", re.IGNORECASE
)
_SUFFIXES = {each.mention: each.suffixes[0] for each in LANGUAGES if each.mention}
_SUFFIXES["html|web ?page|网页"] = ".html"
_FILLER = {"a", "an", "the", "on", "of", "for", "about", "write", "short", "to", "in", "please"}


def is_writing(task: str) -> bool:
    """Tell whether the task asks for prose.

    The first to be named decides: "a guide to the script", "a script that prints a report".
    """
    writing, coding = _WRITING.search(task), _CODING.search(task)
    return bool(writing and (not coding or writing.start() < coding.start()))


def named_files(clues: Clues) -> list[str]:
    """List the files that the task names, but for those that it only draws on."""
    task = clues.brief.task
    attached = {PurePosixPath(material.name).name for material in task.materials}
    found = []
    for name in clues.paths_in(task.text):
        base = PurePosixPath(name).name
        lead = r"(\b(of|about|on|from|summari[sz]e|analy[sz]e)|关于|根据|总结|分析)"
        source = rf"{lead}\s*[\w./`-]*?{re.escape(base)}"
        drawn_on = base in attached or re.search(source, task.text, re.IGNORECASE | re.ASCII)
        if not (drawn_on and (is_writing(task.text) or name not in clues.names)):
            found.append(name)
    return found


def new_files(clues: Clues) -> list[str]:
    """List the files that the work calls for and the project lacks."""
    task = clues.brief.task.text
    checked = clues.paths_in(" ".join(run.command for run in clues.failed))
    named = named_files(clues) or [name for name in checked if name.endswith(PROSE)]
    # A weak planner may list the tests where it means the files that they test.
    planned = [name for name in clues.brief.files if clues.may_write(name)]
    wanted = planned or [name for name in named if _is_asked_for(clues, name)]
    for module in re.findall(r"No module named '([\w.]+)'", clues.output):
        # Only if the task asks for it: a library that is not installed must not be faked.
        if not wanted and module.rpartition(".")[2] in words(task) and _CREATING.search(task):
            wanted.append(module.replace(".", "/") + ".py")
    fresh = [name for name in wanted if clues.may_write(name) and not clues.files.exists(name)]
    return [name for name in fresh if not (clues.failed and clues.judges(name))]


def _is_asked_for(clues: Clues, name: str) -> bool:
    """Tell whether the task asks for the file to be made.

    In "load() fails if config.json is missing", it is not.
    """
    task = clues.brief.task.text
    if name.endswith(CODE):
        return bool(_CREATING.search(task)) or PurePosixPath(name).stem in clues.output
    if name.endswith(PROSE):
        return is_writing(task) or not _CODING.search(task)
    return bool(_CREATING.search(task)) and not _CODING.search(task)


def invented_name(clues: Clues) -> str:
    """Name a new file from the task alone, so that every round comes back to the same file."""
    task = clues.brief.task.text
    suffix = next((s for said, s in _SUFFIXES.items() if re.search(said, task, re.IGNORECASE)), "")
    if not is_writing(task) and (suffix or _CODING.search(task)):
        suffix = suffix or usual_suffix(clues.names) or ".py"
        stems = sorted(name for name in spelt(task) if name.isidentifier())
        name = min(stems, key=task.find, default="main") + suffix
        return name if clues.may_write(name) else "main" + suffix
    if re.search(r"readme", task, re.IGNORECASE):
        return "README.md"
    topic = re.search(r"(?:\b(?:about|on|explaining)\s(?!\d)|关于|介绍|谈谈)(.+)", task, re.I)
    clause = re.split(r"[,;:，。；：\n]|\.\s|的(?:短文|文章|报告)", topic[1] if topic else task)[0]
    kept = [word[:16] for word in re.findall(r"[^\W_]+", clause.lower()) if word not in _FILLER]
    name = "-".join(kept[:4]) + ".md"
    return name if kept and clues.may_write(name) else "article.md"
