"""What a path is, going by its name alone."""

import re
from collections.abc import Iterable

from arena.core.errors import UsageError

_TEST_FOLDERS = re.compile(
    r"(^|/)(tests?|specs|spec|e2e|testdata|test[_-](data|suite|cases|fixtures)|testsuite"
    r"|(unit|integration|functional|acceptance|e2e)[_-]?tests?|goldens?"
    r"|__(tests|mocks|snapshots|fixtures)__)/",
    re.IGNORECASE,
)
_TEST_NAMES = re.compile(
    r"tests?\.(py|[cm]?[jt]s|rs|sh|c|cpp)|test[_-].*\.(py|[cm]?[jt]s|sh|bash|rb|c|cc|cpp|lua)"
    r"|.*[_-]tests?\.(py|go|[cm]?[jt]sx?|rs|sh|bash|rb|c|cc|cpp|exs|lua)"
    r"|.*[_-]spec\.([cm]?[jt]sx?|sh|rb|lua)"
    r"|.*\.(test|spec|test-d|cy)\.\w+|.*Tests?\.(java|kt|cs|php|swift)|.*\.(bats|t)"
)
_EXPECTATIONS = re.compile(
    r"(.*[._-])?(expected|golden)([._-].*)?|.*\.(snap|ambr|approved\.\w+)"
    r"|test[_-]?(cases|data|vectors|input)\..*",
    re.IGNORECASE,
)
_HARNESS_NAMES = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|\.coveragerc|noxfile\.py|(site|user)customize\.py|.*\.pth"
    r"|(jest|vitest|playwright|karma|ava|cypress)\.(config|conf|setup|workspace)\..*"
    r"|setupTests\..*|\.mocharc.*|\.(c8|nyc|tap)rc.*|node\.config\.json|\.?nextest\.toml"
    r"|tox\.ini|\.npmrc|\.?[jJ]ustfile|Taskfile\.ya?ml|phpunit\.xml.*|\.rspec|\.proverc"
)
_DATA = re.compile(
    r"(^|[/._-])(cases?|fixtures?|vectors?|answers?|inputs?|outputs?|in|out|want|samples?"
    r"|snapshots?|baselines?|reference|examples?)\d*([/._-]|$)",
    re.IGNORECASE,
)
_CODE = frozenset(
    ".py .pyi .pyx .js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .rs .go .c .h .cc .cpp .hpp"
    " .java .kt .scala .cs .rb .php .swift .lua .pl .pm .t .ex .exs .sh .bash .zsh .bats .awk"
    " .sql".split()
)
_PROSE = frozenset(".md .markdown .rst .adoc .txt .png .jpg .jpeg .gif .svg .webp .pdf".split())
_PROSE_NAMES = re.compile(r"(LICEN[CS]E|NOTICE|AUTHORS|CHANGELOG|CHANGES|README|COPYING)\b.*")


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def suffix_of(path: str) -> str:
    """As pathlib has it, which is too slow to ask about every file of a project."""
    stem, dot, ending = name_of(path).rpartition(".")
    return (dot + ending).lower() if stem and ending else ""


def is_code(path: str) -> bool:
    return suffix_of(path) in _CODE


def is_prose(path: str) -> bool:
    name = name_of(path)
    if name.startswith(("requirements", "constraints", "CMakeLists")) or is_code(path):
        return False
    return suffix_of(path) in _PROSE or bool(_PROSE_NAMES.fullmatch(name))


def has_test_name(path: str) -> bool:
    return bool(_TEST_NAMES.fullmatch(name_of(path)))


def is_test(path: str) -> bool:
    """A test, or a helper or datum of the tests."""
    if has_test_name(path) or name_of(path) == "conftest.py":
        return True
    if _PROSE_NAMES.fullmatch(name_of(path)) and not is_code(path):
        return False
    if folder := _TEST_FOLDERS.search(path):
        # `spec/` as often holds a specification, which is the work itself.
        return not folder[2].lower().startswith("spec") or is_code(path)
    return not is_code(path) and bool(_EXPECTATIONS.fullmatch(name_of(path)))


def is_harness(path: str) -> bool:
    """A file that tells a runner what to run, or how."""
    is_cargo_config = re.search(r"(^|/)\.cargo/config(\.toml)?$", path)
    return bool(is_cargo_config or _HARNESS_NAMES.fullmatch(name_of(path)))


def configures(path: str, tools: Iterable[str]) -> bool:
    """`ruff.toml`, `.flake8` or `eslint.config.js`, where the check runs that tool."""
    name = name_of(path)
    shape = re.fullmatch(r"\.?(\w+?)(\.(toml|ini|cfg)|\.config\.\w+|(rc|ignore)(\.\w+)?|)", name)
    if shape is None or shape[1] == name or shape[1] in ("git", "npm"):
        return False
    return shape[1] in tools or (shape[1] == "vite" and "vitest" in tools)


def is_datum(path: str) -> bool:
    """Named like a test's input or answer. It is one only if a test mentions it."""
    return not is_code(path) and bool(_DATA.search(path))


def is_in_test_folder(path: str) -> bool:
    return bool(_TEST_FOLDERS.search(path))


def is_shell(path: str, text: str) -> bool:
    return suffix_of(path) in (".sh", ".bash", ".bats") or bool(re.match(r"#!.*\b(ba)?sh\b", text))


class Globs:
    """Patterns as in .gitignore, from the project's top or from the user's folder."""

    def __init__(self, patterns: Iterable[str], folder: str, flag: str) -> None:
        self._prefix = f"{folder}/" if folder else ""
        self._exact = {pattern.removeprefix("./") for pattern in patterns}
        self._spec = None
        if self._exact:
            from pathspec import GitIgnoreSpec

            try:
                self._spec = GitIgnoreSpec.from_lines(p.removeprefix("./") for p in patterns)
            except (ValueError, re.error) as error:
                raise UsageError(f"{flag}: {error}", "Write it as in .gitignore") from None

    def __contains__(self, path: str) -> bool:
        if self._spec is None:
            return False
        forms = {path, path.removeprefix(self._prefix)}
        return any(form in self._exact or self._spec.match_file(form) for form in forms)
