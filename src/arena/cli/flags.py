"""Declares the flags that mirror settings. Each is named as its field, and is None if unset."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def _many(flag: str, name: str, metavar: str, help: str) -> Any:
    return click.option(flag, name, metavar=metavar, multiple=True, help=help)


def _one(flag: str, metavar: str, help: str, type: Any = str) -> Any:
    return click.option(flag, metavar=metavar, type=type, help=help)


def _switch(flag: str, name: str, value: bool, help: str) -> Any:
    def given(_context: click.Context, _option: click.Parameter, is_set: bool) -> bool | None:
        return value if is_set else None

    return click.option(flag, name, is_flag=True, callback=given, help=help)


def group(*options: Any) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def checks(command: F) -> F:
    return group(
        _many("--check", "checks", "CMD", "A command that must pass. Default: the project's own."),
        _many("--holdout", "holdouts", "CMD", "A check that the solver never sees."),
        _many("--allow-failing", "allow_failing", "GLOB", "Excuse tests that already failed."),
        _many("--protect", "protect", "GLOB", "Files that must not change."),
        _many("--unprotect", "unprotect", "GLOB", "Tests or settings that may change."),
        _many("--waive", "waive", "ID", "Answer yes to this finding or question beforehand."),
    )(command)


def review(command: F) -> F:
    return group(
        _many("--reviewer", "reviewers", "ROLE", "A reviewer's role, in place of the matrix's."),
        _switch("--strict-review", "strict_review", True, "Let every opinion score."),
        _one("--clean-rounds", "N", "Rounds in a row that must be free of P0.", int),
    )(command)


def solving(command: F) -> F:
    return group(
        _one("--tier", "TIER", "Start at simple, medium or complex.", str),
        _switch("--phases", "phases", True, "Architecture, prototype, hardening, polish."),
        _one("--attempts", "N", "Independent solvers, side by side.", int),
        _one("--solver", "ROLE", "The solver's role, in place of the matrix's."),
    )(command)


def solvers(command: F) -> F:
    return group(
        _one("--solver-cmd", "CMD", "A shell command as the solver."),
        _one("--agent", "NAME", "claude, codex, gemini or acp:COMMAND as the solver."),
        _one("--strong-model", "SPEC", "Takes over when the solver is stuck."),
    )(command)


def models(command: F) -> F:
    return group(
        _one("--model", "SPEC", "PROVIDER:NAME, or local (the default)."),
        _one("--base-url", "URL", "The model server's address."),
        _one("--reviewer-model", "SPEC", "Another model as the reviewer."),
        _one("--reviewer-cmd", "CMD", "A shell command as the reviewer."),
        _one("--reviewer-agent", "NAME", "An agent, as for --agent, as the reviewer."),
        _one("--tester-model", "SPEC", "A model as the tester. Default: a capable reviewer's."),
        _one("--tester-agent", "NAME", "An agent, as for --agent, as the tester."),
        _one("--tester-cmd", "CMD", "A shell command as the tester."),
        _switch("--no-tester", "tester", False, "Have no independent tests written."),
        _one("--referee-model", "SPEC", "A model as the referee. Default: a capable reviewer's."),
    )(command)


def limits(command: F) -> F:
    return group(
        _one("--max-rounds", "N", "Default 8.", int),
        _one("--max-tokens", "N", "Default 2,000,000.", int),
        _one("--max-cost", "USD", "Default 5.", float),
        _one("--max-time", "S", "Default 3600.", float),
        confinement,
    )(command)


def confinement(command: F) -> F:
    return group(
        _one("--check-timeout", "S", "For each run of a check. Default 600.", float),
        sandbox,
    )(command)


def sandbox(command: F) -> F:
    switch = _switch("--no-sandbox", "sandbox", False, "Run checks and agents unconfined.")
    return group(switch)(command)


def concurrency(command: F) -> F:
    return group(_one("--provider-concurrency", "N", "Calls at once. Default 8.", int))(command)


def for_verify(command: F) -> F:
    return group(checks, models, review, limits)(command)


def for_run(command: F) -> F:
    return group(checks, solving, solvers, models, review, limits)(command)
