"""Defines what Arena asks of a language. A language overrides only what it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from arena.languages import line_reader
from arena.languages.outlines import Outline, Part

# The path to a value in a manifest.
Key = tuple[str, ...]
# A file's text with failures planted in it, and the names of the tests that must now fail.
Planting = tuple[str, list[str]]
# A result of another kind, a number a little off either way, and a text with more at either end.
WRONG_RESULTS = ('"planted"', "(({}) + 1e-6)", "(({}) - 1e-6)", '(({}) + "!")', '("!" + ({}))')


@dataclass(frozen=True)
class CheckedFiles:
    """Lists one language's files, with what is known of the check that runs over them."""

    files: list[str]
    # Those that the check's command names, and those that belong to the tests.
    scripts: list[str]
    tests: list[str]
    runner: str
    runs_a_build: bool


class Language(Protocol):
    name: str
    suffixes: tuple[str, ...]
    # Patterns for the whole name of a test file, and of the settings of test tools that have no
    # module in `checks/runners/`.
    test_names: str = ""
    harness_names: str = ""
    # Files that hold both the project's settings and its runner's; see `runner_keys`.
    manifests: tuple[str, ...] = ()

    # What a check needs in the sandbox: folders that git ignores, folders under the user's home,
    # variables that name folders to read, and variables that are only passed on.
    dependency_folders: tuple[str, ...] = ()
    home_folders: tuple[str, ...] = ()
    path_variables: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    # Patterns for the names of the files that say which packages are needed.
    dependency_files: tuple[str, ...] = ()
    # Under the user's home: the folders that fetched packages go to, the variables that move
    # those, and the package managers' settings, which commands get without their passwords.
    package_stores: tuple[str, ...] = ()
    store_variables: tuple[str, ...] = ()
    home_settings: tuple[str, ...] = ()

    # Whether there is a parser. Without one, files are read line by line.
    is_parsed: bool = False
    # Whether a path in a test's id names the file that holds the test.
    ids_name_files: bool = True
    # Words without which a source file holds no tests, and so need not be parsed.
    inline_marker: str = ""
    # Patterns for source that could end a test run or redefine an assertion, which calls for a
    # canary; that does disarm the tests; and that detects its runner.
    canary_trigger: str = ""
    disarming: str = ""
    runner_detection: str = ""

    # Wrong results to put in place of the expression `{}`. A language whose types are checked has
    # none, since they would not compile; its literals are changed instead.
    wrong_results: tuple[str, ...] = ()

    # For the solver: a pattern for the language's name in a task, and how a function starts.
    mention: str = ""
    function_keyword: str = "function"
    has_exports: bool = False

    def definitions(self, text: str) -> tuple[Part, ...] | None:
        """List the top-level parts and the members of classes; None if the text does not parse."""
        return None

    def outline(self, text: str, *, inline: bool, doctests: bool) -> Outline:
        """List the tests and assertions. With `inline`, only tests within source count."""
        return Outline(assertions=[] if inline else list(line_reader.assertions(text)))

    def has_inline_tests(self, is_run: bool) -> bool:
        """Tell whether a source file may hold tests. `is_run`: the check's command names it."""
        return False

    def runner_keys(self, name: str, tools: Sequence[str], scripts: Sequence[str]) -> list[Key]:
        """List the runner's settings in a manifest, given the check's programs and scripts."""
        return []

    def canary_files(self, checked: CheckedFiles) -> list[str]:
        """Choose files that the check is sure to run: a failure elsewhere would prove nothing."""
        return checked.scripts

    def plant_canary(self, text: str) -> Planting:
        """Make the tests in a file fail."""
        return text, []

    def standard_import(self, name: str, is_dotted: bool) -> str | None:
        """Give the line that imports a name from the standard library."""
        return None
