"""Parses `@service`, and runs its driver."""

import posixpath
from dataclasses import dataclass

import msgspec

from arena.checks.builtin.driving import drive
from arena.checks.builtin.expectations import Expectations
from arena.checks.builtin.files import TreeFiles
from arena.checks.builtin.line import CommandLine, server_path
from arena.checks.builtin.report import Observations
from arena.checks.builtin.service.judge import judge
from arena.checks.builtin.service.plan import Plan, Request, read_plan
from arena.checks.builtin.structured import STRUCTURED, Malformed, Schema, load
from arena.checks.context import CheckContext
from arena.core.evidence import CheckRun
from arena.core.text import excerpt

USAGE = "@service FILE [--serve CMD]  or  @service /PATH|URL... --serve CMD"


@dataclass(frozen=True)
class ServiceCheck:
    command: str
    # What the line itself says. A file adds the requests.
    given: Plan
    protected: tuple[str, ...] = ()
    evidence: frozenset[str] = frozenset({"service"})

    def run(self, context: CheckContext) -> CheckRun:
        report = Observations(self.command, "service", context)
        plan, schemas = self.given, dict[str, Schema]()
        if self.protected:
            plan, schemas = self._read(context, report)
        if not report.failed:
            _exercise(plan, schemas, context, report)
        return report.finish()

    def _read(self, context: CheckContext, report: Observations) -> tuple[Plan, dict[str, Schema]]:
        path = TreeFiles(context, context.base).locate(self.protected[0])
        files, plan, schemas = Expectations(context, report), self.given, {}
        if (text := files.text(path)) is not None:
            with files.reading(path):
                plan = read_plan(load(path, text), self.given.serve)
                for request in plan.request:
                    if (schema := _schema(request, path, files)) is not None:
                        schemas[request.name] = schema
        return plan, schemas


def _schema(request: Request, plan: str, files: Expectations) -> Schema | None:
    schema = request.expect.schema
    if not isinstance(schema, str):
        return None if schema is None else Schema(schema)
    path = posixpath.normpath(posixpath.join(posixpath.dirname(plan), schema))
    if (text := files.text(path)) is None:
        raise Malformed(f"its schema {path} does not exist")
    with files.reading(path):
        return Schema(load(path, text))
    return None


def _exercise(
    plan: Plan, schemas: dict[str, Schema], context: CheckContext, report: Observations
) -> None:
    report.tests = {request.name: "failed" for request in plan.request}
    with context.workspace.checkout(context.tree) as checkout:
        job = msgspec.to_builtins(plan)
        answer = drive(checkout, "arena.checks.builtin.service.driver", job, report)
    if answer is None:
        return
    for request, response in zip(plan.request, answer["responses"], strict=True):
        judge(request, schemas.get(request.name), response, report)
    if report.failed:
        report.note(excerpt(answer["server_output"].strip(), 1500))


def parse(command: str, text: str) -> ServiceCheck:
    line = CommandLine(USAGE)
    line.add_argument("targets", nargs="+")
    line.add_argument("--serve", default="")
    given = line.read(text)
    targets = given.targets
    if not all(target.startswith("/") or "://" in target for target in targets):
        if len(targets) > 1 or not targets[0].lower().endswith(STRUCTURED):
            line.error("give one .toml, .yaml or .json file, or paths that start with /")
        return ServiceCheck(command, Plan(serve=given.serve), (line.project_path(targets[0]),))
    if not given.serve:
        line.error(f"{targets[0]} needs --serve, the command that starts its server")
    port = line.port(targets)
    paths = dict.fromkeys(map(server_path, targets))
    requests = [Request(name=f"GET {path}", path=path) for path in paths]
    return ServiceCheck(command, Plan(serve=given.serve, port=port, request=requests))
