"""Holds what a `@prose` line asks for."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ProseOptions:
    command: str
    targets: tuple[str, ...]
    sections: tuple[str, ...]
    min_length: int | None
    max_length: int | None
    runs_code: bool
    sources: tuple[str, ...]
    cited: bool
    figures: bool
    schema: str | None
    columns: tuple[str, ...]
    min_rows: int | None
    evidence: frozenset[str] = frozenset({"sources"})

    @property
    def protected(self) -> tuple[str, ...]:
        return (*self.sources, *filter(None, [self.schema]))

    @property
    def asks_of_documents(self) -> bool:
        limited = self.min_length is not None or self.max_length is not None
        return limited or any((self.sections, self.runs_code, self.sources, self.cited))

    @property
    def asks_of_data(self) -> bool:
        return any((self.schema, self.columns, self.min_rows))
