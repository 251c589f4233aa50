"""Lists the languages, and finds the one that a file is written in."""

from arena.languages.base import Language
from arena.languages.c import C, Cpp
from arena.languages.go import Go
from arena.languages.java import Java
from arena.languages.javascript import JavaScript, Tsx, TypeScript
from arena.languages.python import Python
from arena.languages.ruby import Ruby
from arena.languages.rust import Rust
from arena.languages.shell import Shell
from arena.languages.unparsed import Other, Perl

# Canaries are tried in this order.
LANGUAGES: tuple[Language, ...] = (
    Python(),
    *(TypeScript(), Tsx(), JavaScript()),
    Rust(),
    Go(),
    Ruby(),
    *(C(), Cpp(), Java(), Perl(), Shell(), Other()),
)
BY_NAME = {language.name: language for language in LANGUAGES}
BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}
BY_MANIFEST = {name: language for language in LANGUAGES for name in language.manifests}
