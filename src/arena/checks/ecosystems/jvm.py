"""Finds the tests of a Maven or Gradle build.

Both take each dependency at its exact version, so the user's own store never gives a wrong one.
Neither can fetch all that its tests need without running them, which makes `setup` a last resort.
"""

import shutil
from collections.abc import Iterator

from arena.checks.ecosystems.base import Ecosystem, Install
from arena.checks.ecosystems.folder import Folder

_GRADLE = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_SOURCES = (".java", ".kt", ".groovy", ".scala")
_OFFLINE = " --offline"


class Jvm(Ecosystem):
    manifests = ("pom.xml", *_GRADLE)

    def check(self, folder: Folder) -> str | None:
        if not folder.has(*self.manifests):
            return None
        if not folder.has_tests(path for path in folder.files if path.endswith(_SOURCES)):
            return None
        maven = "mvn" if shutil.which("mvn") else _wrapper(folder, "mvnw")
        if folder.has("pom.xml") and (maven or not folder.has(*_GRADLE)):
            return f"{maven or 'mvn'} -B{_OFFLINE} --fail-at-end test"
        return f"{_wrapper(folder, 'gradlew') or 'gradle'}{_OFFLINE} --no-daemon --continue test"

    def installs(self, folder: Folder, check: str) -> Iterator[Install]:
        tool = check.replace(_OFFLINE, "").removesuffix(" test")
        # A test that fails is for the check to report, and only what was fetched is kept.
        yield Install(f"({tool} test; {tool} clean)", check, is_last_resort=True)

    def stops_at_failure(self, folder: Folder, check: str) -> bool:
        """Tell whether there are modules: Maven skips those that depend on one that failed."""
        return "<module>" in folder.text("pom.xml")

    def variants(self, folder: Folder, check: str) -> Iterator[str]:
        """Offer the installed Gradle, for a wrapper that has fetched none."""
        wrapper = _wrapper(folder, "gradlew")
        if wrapper and shutil.which("gradle"):
            yield check.replace(wrapper, "gradle")


def _wrapper(folder: Folder, name: str) -> str | None:
    top = folder.holder(name)
    if top is None:
        return None
    ups = len(folder.here.relative_to(top.here).parts)
    return ("../" * ups or "./") + name
