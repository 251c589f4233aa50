"""Tests the fleet's connections for `arena doctor`."""

import contextlib

from arena.core.errors import SetupError
from arena.doctor import Absent, DoctorContext, Test
from arena.fleet import require_fleet
from arena.journal.keys import Keys
from arena.journal.opening import connect, journal_name


def tests() -> dict[str, Test]:
    return {"postgres": _postgres, "temporal": _temporal}


def _postgres(context: DoctorContext) -> str:
    if not (url := context.settings.journal_url):
        raise Absent("No `journal_url`: the journal is in the project")
    name = journal_name(context.project.root, context.settings)
    with contextlib.closing(connect(url, name)) as database:
        ((version, is_secure, may_write),) = database.query(
            "SELECT current_setting('server_version'), ssl,"
            " has_database_privilege(current_database(), 'CREATE') OR current_schema IS NOT NULL"
            " FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        )
    if not may_write:
        raise SetupError(f"This user cannot create a schema in {database}", "Grant it CREATE")
    way = "over TLS" if is_secure else "without TLS"
    return f"{database}, version {version.split()[0]}, {way}; `journal_name` is {name}"


def _temporal(context: DoctorContext) -> str:
    if not (settings := context.settings).temporal_address:
        raise Absent("No `temporal_address`: there is no fleet")
    require_fleet(settings)
    from arena.fleet.connection import endpoint
    from arena.fleet.dispatcher import Dispatcher

    with contextlib.closing(Dispatcher(settings)) as dispatcher:
        if problem := dispatcher.strangers(Keys(context.home.keys)):
            raise problem
    address, is_secure = endpoint(settings)
    way = "over TLS" if is_secure else "without TLS"
    return f"{address}, {way}; {len(dispatcher.workers)} worker(s) on `{settings.task_queue}`"
