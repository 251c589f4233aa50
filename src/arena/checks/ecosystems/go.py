"""Finds the tests of a Go module or workspace."""

import re
import shlex
from collections.abc import Iterator

from arena.checks.ecosystems.base import Ecosystem, Install
from arena.checks.ecosystems.folder import Folder


class Go(Ecosystem):
    manifests = ("go.mod", "go.work")

    def check(self, folder: Folder) -> str | None:
        if not folder.holder(*self.manifests):
            return None
        if not any(path.endswith("_test.go") for path in folder.files):
            return None
        # `./...` stops at the edge of a module.
        used = re.findall(
            r"(?m)^(?:use)?\s*(\.|\./[^\s)]+?)/?\s*(?://.*)?$", folder.text("go.work")
        )
        return "go test " + shlex.join(f"{module}/..." for module in used or ["."])

    def installs(self, folder: Folder, check: str) -> Iterator[Install]:
        top = folder.holder(*self.manifests) or folder
        is_needed = top.has("go.sum", "go.work.sum") and not top.has("vendor/modules.txt")
        yield Install("go mod download", check, is_last_resort=not is_needed)
