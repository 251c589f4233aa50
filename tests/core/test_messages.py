"""The catalogue and the source agree."""

import ast
import re
import string
from pathlib import Path

from arena import messages

SOURCE = Path(messages.__file__).parents[1]
AREAS = [file.stem for file in (SOURCE / "messages").glob("*.toml")]
CATALOGUE = {f"{a}.{name}": texts for a in AREAS for name, texts in messages.entries(a).items()}
TEXT = "\n".join(f.read_text() for kind in ("*.py", "*.html") for f in SOURCE.rglob(kind))


def fields(text):
    return {name for _, name, _, _ in string.Formatter().parse(text) if name}


def calls():
    for file in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            is_say = isinstance(node, ast.Call) and ast.unparse(node.func).endswith("say")
            key = getattr(node.args[0], "value", "") if is_say and node.args else ""
            if isinstance(key, str) and re.fullmatch(r"\w+\.\w+", key):
                yield key, {word.arg for word in node.keywords}


def test_every_message_has_both_languages():
    assert {key for key, texts in CATALOGUE.items() if set(texts) != {"en", "zh"}} == set()


def test_every_call_names_a_message_and_gives_its_fields():
    found = list(calls())
    assert len(found) > 100
    for key, given in found:
        assert fields(CATALOGUE[key]["en"]) | fields(CATALOGUE[key]["zh"]) == given, key
    assert set(re.findall(r"say\('(\w+\.\w+)'", TEXT)) <= set(CATALOGUE)


def test_no_message_is_left_unused():
    named = set(re.findall(r"[\"'](\w+\.\w+)[\"']", TEXT))
    built = re.findall(r"f\"(\w+\.\w+_)\{", TEXT)
    # The board names a group of terms, or of counts, and is given the member.
    groups = {"one", "many", *re.findall(r"'(\w+)'", TEXT)}
    built += [f"board.{group}_" for group in groups]
    assert [key for key in CATALOGUE if key not in named and not key.startswith(tuple(built))] == []


def test_a_field_stays_text():
    assert "{path} {0}" in messages.message("zh", "agents.wrote_file", path="{path} {0}")
