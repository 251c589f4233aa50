"""Uploads an event's trees and logs before recording it."""

from dataclasses import replace

from arena.core import events as ev
from arena.core.errors import Cancelled
from arena.core.evidence import Baseline
from arena.core.record import Event, Record
from arena.engine.storage.bundles import TREE_FIELDS, FileTransfer, TreeTransfer
from arena.fleet.activity import Assignment
from arena.journal.journal import Journal
from arena.journal.log import Log

# The steps that leave logs or screenshots.
_LEAVING_FILES = (Baseline, ev.Proposed, ev.Examined, ev.Reviewed, ev.Stopped, ev.Concluded)


class UploadingLog(Log):
    """Lets another worker resume from any event, and the submitter apply any verdict."""

    def __init__(self, journal: Journal, assignment: Assignment, worker: str) -> None:
        super().__init__(journal.database, journal.keys, assignment.order.chain)
        self._assignment, self._worker = assignment, worker
        self._transfers: tuple[TreeTransfer, FileTransfer, str] | None = None

    def upload_with(self, transfer: TreeTransfer, files: FileTransfer, base: str) -> None:
        self._transfers = transfer, files, base

    def append(self, record: Record, key: str | None = None) -> Event:
        if isinstance(record, ev.Stopped):
            if self._assignment.is_passed_on:
                raise Cancelled
            if record.result.status == "error":
                said = f"On worker {self._worker}: {record.result.message}"
                record = replace(record, result=replace(record.result, message=said))
        with self._lock:
            if self._transfers and key not in self._steps:
                transfer, files, base = self._transfers
                for tree in filter(None, (getattr(record, name, "") for name in TREE_FIELDS)):
                    transfer.send(tree, base)
                if isinstance(record, _LEAVING_FILES) and (stored := files.store()):
                    super().append(stored)
            return super().append(record, key)
