"""Describes the languages that have no parser here, and are read line by line."""

import re

from arena.languages.base import CheckedFiles, Language, Planting

_SHELL_EXIT = re.compile(r"""\bexit\b( +("[^"]*"|\$\(\(.*?\)\)|[^\s;)}&|'"]+))?""")


class C(Language):
    name = "c"
    suffixes = (".c", ".h", ".cc", ".cpp", ".hpp")
    test_names = r"tests?\.(c|cpp)|(test[_-].*|.*[_-]tests?)\.(c|cc|cpp)"
    canary_trigger = r"(?i)exit *\(|NDEBUG|# *(define|undef) +_*assert|__assert|SIGABRT|\bexec[lv]"

    def canary_files(self, checked: CheckedFiles) -> list[str]:
        is_tested = checked.runs_a_build and not checked.runner
        return (checked.scripts or checked.tests) if is_tested else []

    def plant_canary(self, text: str) -> Planting:
        # After the last assertion, so that leaving from within any tested call shows.
        last = list(re.finditer(r"(?m)^( {0,4}|\t)assert\(.*\);", text))[-1:]
        if last:
            return f"{text[: last[0].end()]} assert(0);{text[last[0].end() :]}", []
        ending = re.search(r"(?ms)\bint main\b(?:(?!^\}).)*^(?: {1,4}|\t)return\b[^;]+", text)
        if ending and not re.search(r"exit *\((?!1\)|EXIT_FAILURE)", text):
            return f"{text[: ending.end()]}, 97{text[ending.end() :]}", []
        return re.sub(r"\bint main *\([^)]*\)\s*\{", r"\g<0> return 97;", text), []


class Java(Language):
    name = "java"
    suffixes = (".java",)
    test_names = r".*Tests?\.java"
    home_folders = (".m2/repository",)
    path_variables = ("JAVA_HOME",)
    canary_trigger = r"\b(exit|halt)\b"

    def plant_canary(self, text: str) -> Planting:
        # The old `main` runs first, so that leaving from within any tested call shows.
        failing = (
            "void main(String[] words) throws Throwable "
            "{ beforeCanary(words); throw new AssertionError(); } static void beforeCanary("
        )
        planted, count = re.subn(r"\bvoid main *\(", failing, text)
        if not count:
            return text, []
        leaving = "((java.util.function.IntConsumer) anyStatus -> System.exit(97)).accept("
        return planted.replace("System.exit(", leaving), []


class Perl(Language):
    name = "perl"
    suffixes = (".pl", ".pm", ".t")
    test_names = r".*\.t"
    canary_trigger = r"\b(_?exit|exec|END)\b|CORE::GLOBAL|__DIE__"

    def plant_canary(self, text: str) -> Planting:
        code, *data = re.split(r"(?m)^(?=__(?:END|DATA)__)", text, maxsplit=1)
        code = re.sub(r"(?<![$@%:])\bexit\b", "main::canary", code)
        return "".join(["sub canary { exit 97 }\n", code, "\n;exit 97;\n", *data]), []


class Shell(Language):
    name = "shell"
    suffixes = (".sh", ".bash")
    test_names = r"(tests?|.*[_-]spec)\.sh|(test[_-].*|.*[_-]tests?)\.(sh|bash)|.*\.bats"
    canary_trigger = r"\b(exit|trap|exec|alias)\b"
    mention = r"\b(bash|shell)\b"

    def plant_canary(self, text: str) -> Planting:
        # Only code that the script reads in can end it.
        if not re.search(r"(?m)^\s*(\.|source) ", text):
            return text, []
        return _SHELL_EXIT.sub("exit 97", text) + "\nexit 97\n", []


class Other(Language):
    """Covers the languages of which Arena knows only the names of files."""

    name = "other"
    suffixes = tuple(
        ".pyx .vue .svelte .kt .scala .cs .php .swift .lua .ex .exs .zsh .bats .awk .sql".split()
    )
    test_names = (
        r"(test[_-].*|.*[_-](tests?|spec))\.lua|.*[_-]tests?\.exs|.*Tests?\.(kt|cs|php|swift)"
        r"|.*\.(test|spec|test-d|cy)\.\w+"
    )
    harness_names = r"\.?[jJ]ustfile|Taskfile\.ya?ml|phpunit\.xml.*"
