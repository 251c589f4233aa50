"""Shows the progress of a download or a conversion: a bar on a terminal, else a few lines."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from arena.core.errors import Cancelled
from arena.models.local.source import size
from arena.system.waiting import abandoned

Advance = Callable[[int], None]


@contextmanager
def progress(label: str, total: int, notify: Callable[[str], None]) -> Iterator[Advance]:
    """Yields a function that counts bytes, and that ends work which nobody waits for."""
    # Whoever has redirected stderr is drawing on the terminal already.
    own_terminal = sys.stderr is sys.__stderr__ and os.isatty(2)
    with _bar(label, total) if own_terminal else _lines(label, total, notify) as show:

        def advance(count: int) -> None:
            if abandoned():
                raise Cancelled
            show(count)

        yield advance


@contextmanager
def _bar(label: str, total: int) -> Iterator[Advance]:
    from rich import progress as bars
    from rich.console import Console

    columns = (label, bars.BarColumn(), bars.DownloadColumn(), bars.TimeRemainingColumn())
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        # The process may exit while this thread draws, and must not leave the cursor hidden.
        console.show_cursor(True)
        task = bar.add_task(label, total=total or None)
        yield lambda count: bar.advance(task, count)


@contextmanager
def _lines(label: str, total: int, notify: Callable[[str], None]) -> Iterator[Advance]:
    steps = 10 if total >= 1e9 else 4
    done = told = 0

    def show(count: int) -> None:
        nonlocal done, told
        done += count
        if total and told < (step := min(steps, done * steps // total)):
            told = step
            notify(f"{label}: {step * 100 // steps}% of {size(total)}")

    yield show
    # A file's header is in the total, and no step counts it.
    show(total)
