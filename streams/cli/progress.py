"""Progress bars, on standard error. They draw themselves as they advance: a thread would make forking unsafe."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

REDRAW_SECONDS = 0.2


@contextmanager
def steps_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A function that takes the name of the step in hand, how much of it is done, and its size."""
    if not sys.stderr.isatty():
        yield lambda step, done, total: None
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), auto_refresh=False, transient=True) as bar:
        task, shown, due = bar.add_task("Starting", total=None), "", 0.0

        def advance(step: str, done: int, total: int) -> None:
            nonlocal shown, due
            if step != shown:
                bar.reset(task, description=step, total=total, completed=done)
            elif time.monotonic() > due:
                bar.update(task, total=total, completed=done, refresh=True)
            else:
                return
            shown, due = step, time.monotonic() + REDRAW_SECONDS

        yield advance


@contextmanager
def progress_bar(size: int | None, *, shown: bool) -> Iterator[Callable[[int], None] | None]:
    """A function that takes the bytes just read."""
    if not shown:
        yield None
        return
    from rich import console, progress

    columns = (*progress.Progress.get_default_columns(), progress.DownloadColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), auto_refresh=False, transient=True) as bar:
        task = bar.add_task("Reading mail", total=size)
        due = 0.0

        def advance(count: int) -> None:
            nonlocal due
            bar.advance(task, count)
            if time.monotonic() > due:
                due = time.monotonic() + REDRAW_SECONDS
                bar.refresh()

        yield advance
