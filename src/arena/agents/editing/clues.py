"""Finds what a brief says about where the work lies."""

import re
from collections import Counter
from functools import cached_property
from pathlib import PurePosixPath

from arena.agents.editing.files import CheckoutFiles
from arena.agents.editing.source import SourceText, is_test_name, language_of, words
from arena.agents.editing.textfile import EditError
from arena.core.protocols import Brief
from arena.core.text import one_line, printable
from arena.languages.paths import is_test
from arena.languages.registry import BY_SUFFIX

PROSE = (".md", ".txt", ".rst", ".adoc")
CODE = (*BY_SUFFIX, ".html", ".css")
_DATA = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".csv", ".xml", ".svg")
_PATH = re.compile(r"(?<![\w./:-])[\w./-]*\w\.[A-Za-z]+\b(?![(/])", re.ASCII)
_JS_TEST = re.compile(r"\s*(?:test|it)\(\s*['\"`](.+?)['\"`]")
_ERROR = re.compile(
    r"^(?:E\s+|\s*)((?:[\w.]*(?:Error|Exception)\b.*:|assert |error[:\[]|panic|left:|right:"
    r"|expected:|actual:|Expected:|Received:|\w+_test\.go:\d+:).*)"
)
_MISSING = re.compile(
    r"cannot import name '(\w+)'|has no attribute '(\w+)'|name '(\w+)' is not defined"
    r"|(\w+) is not (?:a function|defined)|export named '(\w+)'|undefined: (\w+)"
    r"|cannot find function `(\w+)`"
)
_NOT_FILES = ("node.js", "vue.js", "next.js", "react.js", "express.js", "d3.js", "three.js")


class Clues:
    def __init__(self, brief: Brief, files: CheckoutFiles) -> None:
        self.brief = brief
        self.files = files
        self.names = files.names()
        self.failed = [run for run in brief.checks if not run.passed and not run.holdout]
        self.output = printable("\n".join(run.output for run in self.failed))
        self._sources: dict[str, SourceText] = {}

    def source(self, name: str) -> SourceText:
        if name not in self._sources:
            self._sources[name] = SourceText(language_of(name), self.files.text(name))
        return self._sources[name]

    def assume(self, name: str, source: SourceText) -> None:
        """Go on as if the file held this."""
        self._sources[name] = source

    def judges(self, name: str) -> bool:
        """Whether the file is a test, or a script that a check runs to test other files."""
        script = re.match(r"(check|verify|validate|grade|run_?tests)", name.rpartition("/")[2])
        run = bool(script) and any(name in check.command for check in self.brief.checks)
        return run or is_test(name)

    def may_write(self, name: str) -> bool:
        try:
            real = self.files.name(name)
            return not self.files.exists(name) or not (self.judges(name) or self.judges(real))
        except EditError:
            return False

    def paths_in(self, text: str) -> list[str]:
        """List the files that a text names, whether or not they exist yet."""
        found = [name for name in self.names if not name.isascii() or " " in name if name in text]
        for given in _PATH.findall(text) + re.findall(r"[`“「\"]([^\s`”」\"]+\.\w+)[`”」\"]", text):
            given = given.removeprefix("./")
            there = [n for n in self.names if n == given] or [
                n for n in self.names if n.endswith(f"/{given}") or given.endswith(f"/{n}")
            ]
            if there:
                found += there[:3]
            elif given.endswith((*CODE, *PROSE, *_DATA)) and given.lower() not in _NOT_FILES:
                found += [] if any(name.endswith(given) for name in found) else [given]
        return list(dict.fromkeys(found))

    @cached_property
    def places(self) -> list[tuple[str, int]]:
        """List each file and line that the failure or a finding points at, in order."""
        found = []
        known = set(self.names)
        pattern = r'File "([^"\n]+)", line (\d+)|([^\s():"\']+\.\w+):(\d+)'
        for first, line, second, other in re.findall(pattern, self.output):
            # Output has paths as the sandbox saw them, so try each tail.
            steps = (first or second).split("/")
            tails = ("/".join(steps[i:]) for i in range(len(steps)))
            if not {"site-packages", "node_modules"} & set(steps):
                found += [(t, int(line or other)) for t in tails if t in known][:1]
        return found + [
            (f.file, f.line or 0) for f in self.brief.findings if f.file in known and f.file
        ]

    @cached_property
    def test_files(self) -> list[str]:
        said = self.output + " ".join(" ".join((r.command, *r.failing)) for r in self.failed)
        tests = (
            [n for n in self.names if n.endswith(CODE) and self.judges(n)] if self.failed else []
        )
        named = [name for name in tests if PurePosixPath(name).stem in said]
        return (named or tests)[:20]

    @cached_property
    def failing_tests(self) -> list[tuple[str, str]]:
        """Give the file and the code of each test that fails."""
        ids = "\n".join(test for run in self.failed for test in run.failing)
        said = ids or "\n".join(re.findall(r"(?m)^.*(?:FAIL|ERROR|not ok|✖|●).*", self.output))
        found = []
        for name in self.test_files:
            source = self.source(name)
            own = [
                source.code(part)
                for part in source.of_kind("function")
                if is_test_name(part.name) and part.name in words(said)
            ]
            own += [code for title, code in _js_tests(source.lines) if title in said]
            if not own:
                # A plain script, or tests that could not even be loaded.
                at = [
                    line for file, line in self.places if file == name and line <= len(source.lines)
                ]
                own = [source.lines[n - 1] for n in at if "assert" in source.lines[n - 1]][:1]
                own = own or ([] if ids and self._loaded else _assertions(source.lines))
            found += [(name, code) for code in own]
        return found

    @property
    def _loaded(self) -> bool:
        return not re.search(
            r"ImportError|ModuleNotFound|Cannot find module|export named", self.output
        )

    @cached_property
    def errors(self) -> list[str]:
        """Pick the few lines of the output that say what went wrong."""
        lines = [line for line in self.output.split("\n") if line.strip()]
        found = [match[1] for line in lines if (match := _ERROR.match(line))]
        return list(dict.fromkeys(one_line(line, 160) for line in found or lines[-4:]))

    @cached_property
    def missing(self) -> list[str]:
        """List names that the task or the failing tests call for, and that the code lacks."""
        found = ["".join(groups) for groups in _MISSING.findall(self.output)]
        asked = words(self.brief.task.text + "".join(code for _, code in self.failing_tests))
        return list(dict.fromkeys(name for name in found if name in asked))


def spelt(task: str) -> set[str]:
    """List the names that a task spells as code."""
    pattern = r"(\w+)[(（]|`(\w+)`|\b(\w+_\w+|[a-z]+[A-Z]\w*)\b|(\w+) ?函数|function (\w+)"
    return {"".join(groups) for groups in re.findall(pattern, task, re.ASCII)}


def terms(text: str) -> set[str]:
    """List word stems, with names taken apart, and pairs of Chinese characters."""
    latin = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", text)
    han = re.findall(r"(?=([\u3400-\u9fff]{2}))", text)
    return {word.lower().removesuffix("s")[:5] for word in latin} | set(han)


def module_of(name: str) -> str:
    """Give the word by which other code imports the file."""
    folder, _, file = name.rpartition("/")
    stem = file.partition(".")[0]
    return folder.rpartition("/")[2] if stem in ("__init__", "index", "lib") else stem


def usual_suffix(names: list[str]) -> str:
    suffixes = Counter(PurePosixPath(name).suffix for name in names if name.endswith(CODE))
    return suffixes.most_common(1)[0][0] if suffixes else ""


def _js_tests(lines: list[str]) -> list[tuple[str, str]]:
    found = []
    for start, line in enumerate(lines):
        if match := _JS_TEST.match(line):
            closing = line[: len(line) - len(line.lstrip())] + "}"
            ends = (n for n in range(start, len(lines)) if lines[n].startswith(closing))
            end = start if line.rstrip().endswith((");", ")")) else next(ends, start)
            found.append((match[1], "\n".join(lines[start : end + 1])))
    return found


def _assertions(lines: list[str]) -> list[str]:
    found = [
        line.strip() for line in lines if re.search(r"\b(self\.)?(assert\w*[ (.]|expect\()", line)
    ]
    found = [line for line in found if not re.search(r"\brequire\(|^import ", line)]
    return ["\n".join(found[:4])] if found else []
