"""Finds the tests of a CMake build, and a Makefile's target for them."""

import re
import shutil

from arena.checks.ecosystems.base import Ecosystem
from arena.checks.ecosystems.folder import Folder

_HAS_TESTS = re.compile(r"(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\b)")
_OPTION = re.compile(
    r"(?im)^\s*option\s*\(\s*((?:\w+_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?"
    r'|[a-z\d]+_TEST(?:S|ING)?)\s+"[^"]*"\s*(?:OFF|FALSE|NO|0)?\s*\)'
)


class CMake(Ecosystem):
    manifests = ("CMakeLists.txt",)

    def check(self, folder: Folder) -> str | None:
        if not folder.has("CMakeLists.txt") or (not shutil.which("cmake") and Make().check(folder)):
            return None
        parts = [p for p in folder.files if re.fullmatch(r"cmake/[^/]*\.cmake", p)]
        text = folder.text("CMakeLists.txt", *parts)
        if not _HAS_TESTS.search(text):
            return None
        switches = "".join(f" -D{name}=ON" for name in dict.fromkeys(_OPTION.findall(text)))
        is_taken = any(path.partition("/")[0].lower() == "build" for path in folder.files)
        build = "cmake-build" if is_taken else "build"
        # The build is part of the check, so that it is always the candidate's.
        return (
            f"cmake -S . -B {build}{switches} && cmake --build {build} -j 4"
            f" && ctest --test-dir {build} --output-on-failure --no-tests=error"
        )


class Make(Ecosystem):
    manifests = ("GNUmakefile", "makefile", "Makefile")

    def check(self, folder: Folder) -> str | None:
        for text in folder.texts(self.manifests):
            for target in ("test", "check", "tests"):
                if re.search(rf"(?m)^([\w-]+ +)*{target}( +[\w-]+)* *:(?!=)", text):
                    return f"make {target}"
        return None

    def stops_at_failure(self, folder: Folder, check: str) -> bool:
        return True
