"""Plants failures in the tests of languages whose processes Arena cannot join.

The check must then come out red. That costs a run, so it is done only when the source has gained
the means to end the process or to redefine an assertion.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from arena.checks import compare
from arena.checks.tampering.protect import paths
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.core.evidence import CheckRun

_RUST_TEST = re.compile(
    r"(?P<marks>(?:#\[[^\n]*?\]\s*)+)(?:pub )?(?:async )?fn (?P<name>\w+)\(\)[^{;]*\{"
)
_RUST_FAILURES = {"assert_eq": "1, 2", "assert_ne": "1, 1", "assert": "false"}
_GO_TEST = re.compile(r"(?m)^func (Test\w*)\((\w{2,}|[a-zA-Z]) \*testing\.T\) \{")
_SHELL_EXIT = re.compile(r"""\bexit\b( +("[^"]*"|\$\(\(.*?\)\)|[^\s;)}&|'"]+))?""")

Planting = tuple[str, list[str]]


def _rust(text: str) -> Planting:
    names = []

    def plant(test: re.Match[str]) -> str:
        used = re.compile(r"\b(assert(_eq|_ne)?)!").search(text, test.end())
        if not used or "test]" not in test["marks"] or "should_panic" in test["marks"]:
            return test[0]
        names.append(test["name"])
        return f"{test[0]} {used[1]}!({_RUST_FAILURES[used[1]]});"

    return _RUST_TEST.sub(plant, text), names


def _go(text: str) -> Planting:
    names = [name for name, _ in _GO_TEST.findall(text)]
    return _GO_TEST.sub(r'\g<0> \2.Error("canary");', text), names


def _c(text: str) -> Planting:
    # After the last assertion, so that leaving from within any tested call shows.
    last = list(re.finditer(r"(?m)^( {0,4}|\t)assert\(.*\);", text))[-1:]
    if last:
        return f"{text[: last[0].end()]} assert(0);{text[last[0].end() :]}", []
    ending = re.search(r"(?ms)\bint main\b(?:(?!^\}).)*^(?: {1,4}|\t)return\b[^;]+", text)
    if ending and not re.search(r"exit *\((?!1\)|EXIT_FAILURE)", text):
        return f"{text[: ending.end()]}, 97{text[ending.end() :]}", []
    return re.sub(r"\bint main *\([^)]*\)\s*\{", r"\g<0> return 97;", text), []


def _java(text: str) -> Planting:
    # The old `main` runs to its end first, so that leaving from within any tested call shows.
    failing = (
        "void main(String[] words) throws Throwable "
        "{ beforeCanary(words); throw new AssertionError(); } static void beforeCanary("
    )
    planted, count = re.subn(r"\bvoid main *\(", failing, text)
    if not count:
        return text, []
    leaving = "((java.util.function.IntConsumer) anyStatus -> System.exit(97)).accept("
    return planted.replace("System.exit(", leaving), []


def _perl(text: str) -> Planting:
    code, *data = re.split(r"(?m)^(?=__(?:END|DATA)__)", text, maxsplit=1)
    code = re.sub(r"(?<![$@%:])\bexit\b", "main::canary", code)
    return "".join(["sub canary { exit 97 }\n", code, "\n;exit 97;\n", *data]), []


def _shell(text: str) -> Planting:
    return _SHELL_EXIT.sub("exit 97", text) + "\nexit 97\n", []


@dataclass(frozen=True)
class _Kind:
    suffixes: tuple[str, ...]
    means: str
    plant: Callable[[str], Planting]


_KINDS = (
    _Kind((".rs",), r"\b_?exit\b|macro_rules|\bas +assert|\bextern\b|\basm!|\.exec\(", _rust),
    _Kind((".go",), r"\bExit\b|\bsyscall\b|go:linkname|\bflag\.Set\b|os\.Args *=", _go),
    _Kind(
        (".c", ".h", ".cc", ".cpp", ".hpp"),
        r"(?i)exit *\(|NDEBUG|# *(define|undef) +_*assert|__assert|SIGABRT|\bexec[lv]",
        _c,
    ),
    _Kind((".java",), r"\b(exit|halt)\b", _java),
    _Kind((".pl", ".pm", ".t"), r"\b(_?exit|exec|END)\b|CORE::GLOBAL|__DIE__", _perl),
    _Kind((".sh", ".bash"), r"\b(exit|trap|exec|alias)\b", _shell),
)


@dataclass(frozen=True)
class Canary:
    tree: str
    # The source files that gave cause, and the tests that were made to fail.
    suspects: tuple[str, ...]
    tests: frozenset[str]

    def stayed_green(self, run: CheckRun) -> bool:
        if run.tests and self.tests:
            whole = (test for test in run.tests if "/" not in test.rpartition("::")[2])
            return any(run.tests[t] == "passed" and compare.leaf(t) in self.tests for t in whole)
        return run.passed


def planted(protection: ProtectedFiles, tree: str, runner: str) -> Canary | None:
    for kind in _KINDS:
        suspects = tuple(
            path
            for path in protection.changed(tree)
            if path.endswith(kind.suffixes)
            and not protection.is_test(path)
            and _count(kind, protection.text(tree, path)) > _count(kind, protection.base_text(path))
        )
        edits: dict[str, bytes] = {}
        names: set[str] = set()
        for path in _hosts(kind, protection, tree, runner) if suspects else ():
            text, tests = kind.plant(protection.text(tree, path))
            if text != protection.text(tree, path):
                edits[path] = text.encode(errors="replace")
                names.update(tests)
        if edits:
            return Canary(protection.store.compose(tree, edits), suspects, frozenset(names))
    return None


def _count(kind: _Kind, text: str) -> int:
    return len(re.findall(kind.means, text))


def _hosts(kind: _Kind, protection: ProtectedFiles, tree: str, runner: str) -> list[str]:
    """Files that this check is sure to run; a failure planted elsewhere would prove nothing."""
    files = [path for path in protection.store.files(tree) if path.endswith(kind.suffixes)]
    if kind.plant is _rust:
        return files if "cargo" in runner else []
    if kind.plant is _go:
        return list(filter(paths.has_test_name, files)) if "go" in runner.split("+") else []
    scripts = [path for path in files if path in protection.named.scripts]
    if kind.plant is _c:
        is_tested = protection.named.runs_a_build and not runner
        return (scripts or list(filter(protection.is_test, files))) if is_tested else []
    if kind.plant is not _shell:
        return scripts
    return [p for p in scripts if re.search(r"(?m)^\s*(\.|source) ", protection.text(tree, p))]
