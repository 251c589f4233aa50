"""Finds a Ruby project's tests: minitest, RSpec or both."""

import re
import shlex
import shutil
from collections.abc import Iterator

from arena.checks.ecosystems.base import Ecosystem, Install
from arena.checks.ecosystems.folder import Folder


class Ruby(Ecosystem):
    manifests = ("Gemfile",)

    def check(self, folder: Folder) -> str | None:
        prefix = "bundle exec " if _can_bundle(folder) else ""
        commands = [_minitest(folder), _rspec(folder)]
        return " && ".join(prefix + command for command in commands if command) or None

    def stops_at_failure(self, folder: Folder, check: str) -> bool:
        return "&&" in check

    def installs(self, folder: Folder, check: str) -> Iterator[Install]:
        if _can_bundle(folder):
            yield Install("bundle config set --local path vendor/bundle && bundle install", check)


def _can_bundle(folder: Folder) -> bool:
    return folder.holder("Gemfile") is not None and shutil.which("bundle") is not None


def _rspec(folder: Folder) -> str | None:
    specs = [path for path in folder.files if re.fullmatch(r"spec/.*_spec\.rb", path)]
    return "rspec" if specs and not _uses_minitest(folder, "spec/") else None


def _uses_minitest(folder: Folder, start: str) -> bool:
    files = [path for path in folder.files if path.startswith(start) and path.endswith(".rb")]
    texts = folder.texts(sorted(files, key=lambda path: "helper" not in path))
    return any(re.search(r"""require\W+(minitest|rails/test_help)\b""", text) for text in texts)


def _minitest(folder: Folder) -> str | None:
    home = next((start for start in ("test/", "spec/", "") if _uses_minitest(folder, start)), None)
    if home is None:
        return None
    if any(
        re.search(r"TestTask\.\w+(\W*:?test\b|(\(\))? *(do|\{|$))", t, re.M)
        for t in folder.texts(["Rakefile"])
    ):
        return "rake test"
    # Ruby runs one file, and minitest has no search of its own.
    pattern = (f"{home}**/" if home else "") + "{test_*,*_test,*_spec}.rb"
    shape = rf"{home}{'(.*/)?' if home else ''}(test_[^/]*|[^/]*_(test|spec))\.rb"
    if not any(re.fullmatch(shape, path) for path in folder.files):
        return None
    script = f'Dir["{pattern}"].sort.each {{ |file| require "./#{{file}}" }}'
    return shlex.join(["ruby", "-Ilib", f"-I{home.rstrip('/') or '.'}", "-e", script])
