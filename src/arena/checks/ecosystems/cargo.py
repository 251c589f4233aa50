"""Finds the tests of a Rust crate or workspace."""

import re
from collections.abc import Iterator

from arena.checks.ecosystems.base import Ecosystem, Install
from arena.checks.ecosystems.folder import Folder
from arena.languages.paths import name_of


class Cargo(Ecosystem):
    manifests = ("Cargo.toml",)

    def check(self, folder: Folder) -> str | None:
        crate = folder.holder("Cargo.toml")
        sources = [path for path in folder.files if path.endswith(".rs")] if crate else []
        has_tests = folder.has_tests(sources) or any(
            re.search(r"#\[(\w+::)?test\b|//[/!] ```", text) for text in folder.texts(sources)
        )
        if crate is None or not has_tests:
            return None
        # Otherwise a workspace that is also a crate tests only that one.
        return "cargo test" + " --workspace" * ("workspace" in crate.table("Cargo.toml"))

    def installs(self, folder: Folder, check: str) -> Iterator[Install]:
        top = folder.holder("Cargo.toml") or folder
        text = top.text(*(path for path in top.files if name_of(path) == "Cargo.toml"))
        is_needed = re.search(r"dependencies(\.|\]\s*(#.*\s*)*[\w\"])", text)
        yield Install("cargo fetch", check, is_last_resort=not is_needed)
