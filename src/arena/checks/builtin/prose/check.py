"""The line of `@prose`."""

from dataclasses import dataclass

from arena.checks.builtin.line import CommandLine, count
from arena.checks.context import CheckContext
from arena.core.evidence import CheckRun

USAGE = (
    "@prose [FILE|GLOB]... [--section TITLE]... [--min-length N] [--max-length N] [--run] "
    "[--source FILE|GLOB]... [--cited] [--no-figures] [--schema FILE] [--column NAME]... "
    "[--min-rows N]"
)


@dataclass(frozen=True, kw_only=True)
class ProseCheck:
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

    def run(self, context: CheckContext) -> CheckRun:
        from arena.checks.builtin.prose.judge import Judge

        return Judge(self, context).run()


def parse(command: str, text: str) -> ProseCheck:
    line = CommandLine(USAGE)
    line.add_argument("targets", nargs="*")
    for flag in ("--section", "--source", "--column"):
        line.add_argument(flag, action="append", default=[])
    for end in ("min", "max"):
        line.add_argument(f"--{end}-length", f"--{end}-words", type=count)
    for flag in ("--run", "--cited", "--no-figures"):
        line.add_argument(flag, action="store_true")
    line.add_argument("--min-rows", type=count)
    line.add_argument("--schema", type=line.project_path)
    given = line.read(text)
    if given.max_length is not None and (given.min_length or 0) > given.max_length:
        line.error("--min-length is above --max-length")
    if not all(name.strip() for name in given.section + given.column):
        line.error("a section or a column has no name")
    return ProseCheck(
        command=command,
        targets=tuple(map(line.project_path, given.targets)),
        sections=tuple(given.section),
        min_length=given.min_length,
        max_length=given.max_length,
        runs_code=given.run,
        sources=tuple(map(line.project_path, given.source)),
        cited=given.cited,
        figures=not given.no_figures,
        schema=given.schema,
        columns=tuple(given.column),
        min_rows=given.min_rows,
    )
