"""Follows a check's command through recipes and scripts, to the files that do the judging."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import PurePosixPath

from arena.checks.tampering.protect import makefile, sections, shell
from arena.checks.tampering.protect.paths import is_datum
from arena.checks.tampering.protect.shell import Call
from arena.languages import paths
from arena.languages.registry import BY_MANIFEST

_INTERPRETER = re.compile(r"python[\d.]*|(ba|z|da)?sh|node|tsx|ts-node|ruby|perl|php|lua|\.|source")
_COMPILERS = ("cc", "gcc", "g++", "clang", "clang++", "c++", "rustc", "javac")
_JUDGE_NAME = re.compile(
    r"(^|[^a-z])(run|self)?(test|check|verify|ci|smoke|grade|judge|accept(ance)?)s?([^a-z]|$)"
)
_SHELL_JUDGING = re.compile(
    r"(?m)\b(diff|cmp|pytest|unittest|jest|vitest)\s|grep -\w*q|--test\b|\b(go|cargo|npm) test"
    r"|\bFAIL|\b(expected|want|assert\w*)\b|^\s*(test|\[\[?) .* (=|==|-eq) "
)
_WORKING = re.compile(r"(?m)^(def|class|function) (?!main|[tT]est|check|expect|assert)")
_RUNNERS = frozenset("pytest unittest jest vitest npm cargo".split())
# Their settings describe the project as much as its checks.
_NOT_TOOLS = frozenset("uv poetry pdm hatch setuptools build options metadata main index".split())
_MAX_CALLS = 2000


class Named:
    """Collects the files that a check's command uses. `read` gives the text of a base file."""

    def __init__(self, files: Collection[str], read: Callable[[str], str], task: str) -> None:
        self._files, self._read, self._task = files, read, task
        self._budget = _MAX_CALLS
        self.scripts: set[str] = set()
        self.data: set[str] = set()
        # Code under test that a command runs or hands to a runner: it may hold inline tests.
        self.subjects: set[str] = set()
        # What the command names and the base lacks, which the task must be to write.
        self.awaited: set[str] = set()
        self.tools: set[str] = set()
        # It runs a program that it must first have built.
        self.runs_a_build = False
        self.goals: dict[str, set[str]] = {}
        self.package_scripts: dict[str, set[str]] = {}

    def follow(self, command: str, folder: str) -> None:
        found = shell.calls(command)
        made = {self._path(folder, word) for call in found for word in call.writes}
        for call in found:
            self._budget -= 1
            if self._budget < 0:
                return
            if call.program == "cd" and len(call.words) == 2 and "$" not in call.words[1]:
                folder = self._path(folder, call.words[1])
            elif call.program in ("make", "gmake"):
                self._make(call, folder)
            elif call.program in ("npm", "yarn", "pnpm", "bun"):
                self._package(call, folder)
            else:
                self._program(call, folder)
                self._note_data(call, folder, made | self._inputs(found, call, folder))

    def _path(self, folder: str, word: str) -> str:
        word = re.sub(r"^\$(\{?\w+\}?|\(.*\))/", "", word.partition("::")[0])
        path = posixpath.normpath(posixpath.join(folder, word))
        return "" if path == "." else path

    def _make(self, call: Call, folder: str) -> None:
        options, goals = _options(call.words[1:], ("-C", "-f", "--directory", "--file"))
        folder = self._path(folder, options.get("-C") or options.get("--directory") or ".")
        given = options.get("-f") or options.get("--file")
        choices = [self._path(folder, name) for name in ([given] if given else makefile.NAMES)]
        file = next((path for path in choices if path in self._files), None)
        if file is None:
            return
        # A new file of a name that make prefers would take this one's place.
        self.scripts.update(choices[: choices.index(file)])
        included = self._included(file, folder)
        text = "\n".join(map(self._read, (file, *included)))
        products = {self._path(folder, name) for name in makefile.products(text)}
        self.data.update(p for p in products if p not in self._files and not paths.is_code(p))
        names = makefile.reached(text, [g for g in goals if "=" not in g and not g.isdigit()])
        if not names <= self.goals.setdefault(file, set()):
            self.goals[file] |= names
            for path in included:
                self.goals.setdefault(path, set()).update(makefile.shared(names))
            for step in makefile.commands(text, names):
                self.follow(step.lstrip("@+-"), folder)

    def _included(self, file: str, folder: str) -> list[str]:
        found = [file]
        for path in found:
            named = (self._path(folder, word) for word in makefile.includes(self._read(path)))
            found.extend(p for p in named if p in self._files and p not in found)
        return found[1:]

    def _package(self, call: Call, folder: str) -> None:
        options, words = _options(call.words[1:], ("--prefix", "-C", "--cwd"))
        start = PurePosixPath(self._path(folder, next(iter(options.values()), ".")))
        manifests = (str(up / "package.json") for up in (start, *start.parents))
        file = next((path for path in manifests if path in self._files), None)
        words = [word for word in words if word not in ("run", "run-script", "exec")]
        if file is None or not words:
            return
        name = "test" if words[0] == "t" else words[0]
        table = sections.load("package.json", self._read(file).encode(errors="replace"))
        if sections.value_at(table, ("scripts", name)) is None:
            self._program(Call(words), folder)
        elif name not in self.package_scripts.setdefault(file, set()):
            self.package_scripts[file].add(name)
            for hook in ("pre", "", "post"):
                text = sections.value_at(table, ("scripts", hook + name))
                self.follow(text if isinstance(text, str) else "", posixpath.dirname(file))

    def _program(self, call: Call, folder: str) -> None:
        options, words = _options(call.words[1:], ("-m", "-c", "-e", "--config", "-p"))
        self.tools |= {call.program, options.get("-m", call.program)} - _NOT_TOOLS
        self.tools |= {"doctest"} if any("doctest" in word for word in call.words) else set()
        given = [self._path(folder, word) for word in words]
        run = [self._path(folder, call.words[0])] if "/" in call.words[0] else []
        self.runs_a_build |= any(p not in self._files and "/bin/" not in p for p in run)
        if module := options.get("-m"):
            run.append(self._path(folder, module.replace(".", "/") + ".py"))
        elif _INTERPRETER.fullmatch(call.program):
            run += given[:1]
        elif call.program == "java":
            run += self._classes(words)
        elif call.program in _COMPILERS:
            run += [path for path in given if _JUDGE_NAME.search(paths.name_of(path))]
        self.awaited.update(p for p in (*run, *given) if p not in self._files and paths.is_code(p))
        self.subjects.update(p for p in (*run, *given) if p in self._files)
        settings = (self._path(folder, options.get(flag, "?")) for flag in ("-c", "--config"))
        self.data.update(p for p in settings if p in self._files and p not in BY_MANIFEST)
        for path in run:
            if path in self._files and path not in self.scripts and self._is_judge(path, call):
                self._script(path, folder)

    def _classes(self, words: list[str]) -> list[str]:
        """List the sources of the classes that `java` is told to run."""
        ends = tuple(f"/{word.removesuffix('.java').replace('.', '/')}.java" for word in words)
        return [path for path in self._files if f"/{path}".endswith(ends)]

    def _is_judge(self, path: str, call: Call) -> bool:
        if paths.is_test(path):
            return True
        has_the_name = bool(_JUDGE_NAME.search(paths.name_of(path).lower()))
        seems_the_work = call.is_examined or bool(call.reads) or paths.name_of(path) in self._task
        if has_the_name != seems_the_work:
            return has_the_name
        return self._only_judges(path, has_the_name)

    def _only_judges(self, path: str, has_the_name: bool) -> bool:
        """Tell whether the file compares or asserts, and has something else to judge."""
        text = self._read(path)
        if paths.is_shell(path, text):
            is_judging = bool(_SHELL_JUDGING.search(text))
        elif has_the_name:
            is_judging = bool(re.search(r"(?i)assert|\bexit\b|\bthrow\b|\braise\b|fail", text))
        else:
            is_judging = bool(re.search(r"(?m)^\s*assert\b", text)) and not _WORKING.search(text)
        words = set(re.findall(r"[\w-]+", text)) - {PurePosixPath(path).stem}
        others = (PurePosixPath(file).stem for file in self._files if paths.is_code(file))
        return is_judging and (bool(words & _RUNNERS) or not words.isdisjoint(others))

    def _script(self, path: str, folder: str) -> None:
        self.scripts.add(path)
        text = self._read(path)
        if paths.is_shell(path, text):
            self.follow(text, folder)
            self.scripts.update(self._sourced_assertions(path, folder))
        for word in re.findall(r"[\w./-]+\.\w+", text):
            nearby = (self._path(folder, word), self._path(posixpath.dirname(path), word))
            self.data.update(p for p in nearby if p in self._files and is_datum(p))

    def _sourced_assertions(self, script: str, folder: str) -> Iterator[str]:
        """List the files that a script reads in for their assertions, and not to test them."""
        text = self._read(script)
        found = shell.calls(text)
        for word in re.findall(r"(?m)^\s*(?:\.|source) +(.*\.\w+)", text):
            word = word.replace('"', "")
            nearby = (self._path(start, word) for start in (folder, posixpath.dirname(script)))
            for path in (p for p in nearby if p in self._files):
                library = self._read(path)
                used = [call for call in found if call.program in shell.functions(library)]
                asked = set(re.findall(r"[\w.-]*\w", self._task))
                if asked.isdisjoint({paths.name_of(path), *(call.program for call in used)}):
                    yield from [path] if shell.only_assert(used, library) else []

    def _inputs(self, found: list[Call], comparing: Call, folder: str) -> set[str]:
        """List the files that are the work, as `names` is in `sort names | diff - names`."""
        if comparing.program not in ("diff", "cmp"):
            return set()
        others = (call for call in found if call.is_examined and call is not comparing)
        return {self._path(folder, word) for call in others for word in call.words + call.reads}

    def _note_data(self, call: Call, folder: str, made: set[str]) -> None:
        given = [self._path(folder, word) for word in call.words[1:] if not word.startswith("-")]
        there = [path for path in given if path in self._files and path not in made]
        found = [self._path(folder, word) for word in call.reads if call.is_examined]
        found = [path for path in found if paths.name_of(path) not in self._task]
        found += filter(is_datum, there if call.is_examined else ())
        # Of two files that are compared, either could be the work.
        if call.program in ("diff", "cmp") and len(there) == 1:
            found += there
        self.data.update(path for path in found if path in self._files and not paths.is_code(path))


def _options(words: Iterable[str], valued: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """Separate the values of some options, and the words that are no option."""
    options: dict[str, str] = {}
    plain, rest = [], iter(words)
    for word in rest:
        name, joint, value = word.partition("=")
        if name in valued:
            options[name] = value if joint else next(rest, "")
        elif not word.startswith("-"):
            plain.append(word)
    return options, plain
