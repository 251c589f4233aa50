"""Every record that Arena stores, and the journal's tables."""

import dataclasses
import importlib
import re
from pathlib import Path

import arena
from arena.contest.platforms import practice
from arena.core.events import Reviewed
from arena.core.evidence import CheckRun
from arena.fleet import workflow
from arena.integrations.hook_marks import Mark
from arena.journal import chain, receipt
from arena.journal.database import Sqlite
from arena.journal.journal import Journal
from arena.journal.views.summary import Summary
from arena.roles import installed, lessons
from tests.surface import shapes

_SOURCE = Path(arena.__file__).parent


def events():
    """Each kind of event, wherever it is declared."""
    files = (f for f in _SOURCE.rglob("*.py") if re.search(r"EVENT\b.* = \"", f.read_text()))
    paths = (file.relative_to(_SOURCE.parent).with_suffix("") for file in files)
    things = (
        x for path in paths for x in vars(importlib.import_module(".".join(path.parts))).values()
    )
    records = {x for x in things if dataclasses.is_dataclass(x) and hasattr(x, "EVENT")}
    kinds = {record.EVENT: record for record in records}
    assert len(kinds) == len(records), "Two records have one kind"
    return kinds


def formats():
    numbered = {"journal": chain, "receipt": receipt, "lesson": lessons, "library": installed}
    return {name: module.FORMAT for name, module in numbered.items()}


def promises():
    parts = {
        CheckRun: "a check's run",
        Reviewed: "the event reviewed",
        arena.Finding: "a finding",
        arena.Result: "a result",
        arena.Tests: "tests",
        arena.Usage: "usage",
    }
    whole = {
        **{name: record for record, name in parts.items()},
        **{f"the event {kind}": record for kind, record in events().items()},
        "a row of the table runs": Summary,
        "a library's index.json": installed.Index,
        "practice.json": practice._Book,
        "a hook's mark": Mark,
        "an order in Temporal": workflow.Order,
    }
    found = {name: set(shapes.of_type(record, parts)) for name, record in whole.items()}
    return found | {"the journal's columns": _columns()}


def _columns():
    database = Journal(Sqlite(None), keys=None).database
    tables = "sqlite_master AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table'"
    rows = database.query(f"SELECT t.name, c.name, c.type FROM {tables}")
    database.close()
    return {f"{table}.{column}: {kind}" for table, column, kind in rows}
