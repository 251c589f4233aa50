"""Tells from a path alone whether it is code, prose or a test."""

import re

from arena.languages.base import Language
from arena.languages.registry import BY_SUFFIX, LANGUAGES

_TEST_FOLDERS = re.compile(
    r"(^|/)(tests?|specs|spec|e2e|testdata|test[_-](data|suite|cases|fixtures)|testsuite"
    r"|(unit|integration|functional|acceptance|e2e)[_-]?tests?|goldens?"
    r"|__(tests|mocks|snapshots|fixtures)__)/",
    re.IGNORECASE,
)
_TEST_NAMES = re.compile("|".join({each.test_names for each in LANGUAGES} - {""}))
_EXPECTATIONS = re.compile(
    r"(.*[._-])?(expected|golden)([._-].*)?|.*\.(snap|ambr|approved\.\w+)"
    r"|test[_-]?(cases|data|vectors|input)\..*",
    re.IGNORECASE,
)
_PROSE = frozenset(".md .markdown .rst .adoc .txt .png .jpg .jpeg .gif .svg .webp .pdf".split())
_PROSE_NAMES = re.compile(r"(LICEN[CS]E|NOTICE|AUTHORS|CHANGELOG|CHANGES|README|COPYING)\b.*")


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def suffix_of(path: str) -> str:
    """Give the suffix in lower case. Pathlib is too slow to ask about every file of a project."""
    stem, dot, ending = name_of(path).rpartition(".")
    return (dot + ending).lower() if stem and ending else ""


def language_of(path: str) -> Language | None:
    return BY_SUFFIX.get(suffix_of(path))


def is_code(path: str) -> bool:
    return suffix_of(path) in BY_SUFFIX


def is_prose(path: str) -> bool:
    name = name_of(path)
    if name.startswith(("requirements", "constraints", "CMakeLists")) or is_code(path):
        return False
    return suffix_of(path) in _PROSE or bool(_PROSE_NAMES.fullmatch(name))


def has_test_name(path: str) -> bool:
    return bool(_TEST_NAMES.fullmatch(name_of(path)))


def is_test(path: str) -> bool:
    """Tell whether the file is a test, or a helper or datum of the tests."""
    if has_test_name(path) or name_of(path) == "conftest.py":
        return True
    if _PROSE_NAMES.fullmatch(name_of(path)) and not is_code(path):
        return False
    if folder := _TEST_FOLDERS.search(path):
        # `spec/` as often holds a specification, which is the work itself.
        return not folder[2].lower().startswith("spec") or is_code(path)
    return not is_code(path) and bool(_EXPECTATIONS.fullmatch(name_of(path)))


def is_in_test_folder(path: str) -> bool:
    return bool(_TEST_FOLDERS.search(path))


def is_shell(path: str, text: str) -> bool:
    return suffix_of(path) in (".sh", ".bash", ".bats") or bool(re.match(r"#!.*\b(ba)?sh\b", text))
