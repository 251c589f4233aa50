"""Reads the libraries in the user's directory: an index, and one text for each role."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from arena.core.errors import UsageError
from arena.messages import Language

FORMAT = 1
INDEX = "index.json"


@dataclass(frozen=True, kw_only=True)
class Imported:
    # "library/stem", with folders between them where the library repeats a stem.
    id: str
    name: str
    description: str
    language: Language = "en"
    tools: tuple[str, ...] | None = None

    @property
    def library(self) -> str:
        return self.id.partition("/")[0]

    @property
    def stem(self) -> str:
        return self.id.rpartition("/")[2]


@dataclass(frozen=True)
class Index:
    format: int
    source: str
    roles: tuple[Imported, ...]


@dataclass(frozen=True)
class InstalledLibrary:
    """Holds one library. Row n of the index, the words and the vectors is the same role."""

    path: Path
    index: Index

    def text(self, role: Imported) -> str:
        return text_path(self.path, self.index.roles.index(role)).read_text("utf-8")


def text_path(folder: Path, row: int) -> Path:
    return folder / f"{row}.md"


def installed_paths(libraries: Path) -> list[Path]:
    """List the libraries' folders, except those with a leading dot, which are unfinished."""
    return sorted(index.parent for index in libraries.glob(f"[!.]*/{INDEX}"))


def read_installed(path: Path) -> InstalledLibrary:
    try:
        index = msgspec.json.decode((path / INDEX).read_bytes(), type=Index)
    except (msgspec.DecodeError, UnicodeDecodeError):
        index = None
    if index is None or index.format != FORMAT:
        raise damaged(path)
    return InstalledLibrary(path, index)


def damaged(path: Path) -> UsageError:
    return UsageError(
        f"The role library in {path} is damaged, or of another version of Arena",
        f"Run `arena roles remove {path.name}` and add it again",
    )
