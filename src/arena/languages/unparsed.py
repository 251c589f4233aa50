"""Describes the languages that have no parser here, and are read line by line."""

import re

from arena.languages.base import Language, Planting


class Perl(Language):
    name = "perl"
    suffixes = (".pl", ".pm", ".t")
    test_names = r".*\.t"
    canary_trigger = r"\b(_?exit|exec|END)\b|CORE::GLOBAL|__DIE__"

    def plant_canary(self, text: str) -> Planting:
        code, *data = re.split(r"(?m)^(?=__(?:END|DATA)__)", text, maxsplit=1)
        code = re.sub(r"(?<![$@%:])\bexit\b", "main::canary", code)
        return "".join(["sub canary { exit 97 }\n", code, "\n;exit 97;\n", *data]), []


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
