"""Tells from a path whether a file says which packages a project needs, or where from."""

import fnmatch
import re

from arena.languages.paths import name_of
from arena.languages.registry import LANGUAGES

_OTHERS = ("*.lock", "composer.json", ".tool-versions", "mise.toml", "conanfile.*", "vcpkg.json")
_PATTERNS = {*_OTHERS}.union(*(each.dependency_files for each in LANGUAGES))
_NAMES = re.compile("|".join(map(fnmatch.translate, sorted(_PATTERNS))))


def is_manifest(path: str) -> bool:
    return bool(_NAMES.match(name_of(path))) or "/requirements/" in f"/{path}"
