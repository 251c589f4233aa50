"""Locates the user's own directories."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Home:
    config: Path
    data: Path
    cache: Path

    @classmethod
    def find(cls) -> Self:
        if override := os.environ.get("ARENA_HOME"):
            root = Path(override).expanduser().resolve()
            return cls(root, root, root / "cache")
        import platformdirs

        found = platformdirs.PlatformDirs("arena-harness")
        paths = (found.user_config_path, found.user_data_path, found.user_cache_path)
        return cls(*(path.resolve() for path in paths))

    @property
    def settings(self) -> Path:
        return self.config / "arena.toml"

    @property
    def roles(self) -> Path:
        return self.config / "roles"

    @property
    def libraries(self) -> Path:
        return self.data / "libraries"

    @property
    def packages(self) -> Path:
        return self.data / "packages"

    @property
    def keys(self) -> Path:
        return self.data / "keys"

    @property
    def models(self) -> Path:
        """Locate the models. ARENA_MODELS lets several homes share one download."""
        shared = os.environ.get("ARENA_MODELS")
        return Path(shared).expanduser().resolve() if shared else self.data / "models"

    @property
    def checkouts(self) -> Path:
        return self.cache / "checkouts"
