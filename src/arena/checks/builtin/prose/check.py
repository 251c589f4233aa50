"""Parses `@prose`."""

from arena.checks.builtin.line import CommandLine, count
from arena.checks.builtin.prose.judge import Judge
from arena.checks.builtin.prose.options import ProseOptions
from arena.checks.context import CheckContext
from arena.core.evidence import CheckRun

USAGE = (
    "@prose [FILE|GLOB]... [--section TITLE]... [--min-length N] [--max-length N] [--run] "
    "[--source FILE|GLOB]... [--cited] [--no-figures] [--schema FILE] [--column NAME]... "
    "[--min-rows N]"
)


class ProseCheck(ProseOptions):
    def run(self, context: CheckContext) -> CheckRun:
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
