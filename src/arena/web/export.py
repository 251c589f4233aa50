"""Exports a run as one HTML page. This needs nothing from the `web` extra."""

import base64

from arena.engine.storage.run_store import RunStore
from arena.web import runs
from arena.web.rendering import render
from arena.web.sheet import Sheet


def as_page(run_store: RunStore, run: str) -> str:
    """Render a run in the task's language, with its pictures inside the page."""
    sheet = Sheet(run_store, run)

    def address(path: str) -> str:
        data = runs.read_file(run_store, sheet.state, path) or b""
        is_picture = data.startswith(runs.PNG)
        return f"data:image/png;base64,{base64.b64encode(data).decode()}" if is_picture else ""

    return render("run", sheet.state.task.language, served=False, sheet=sheet, address=address)
