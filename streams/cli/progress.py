"""The progress bar of an embedded run."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

REDRAW_SECONDS = 0.2


@contextmanager
def progress_bar(size: int | None, *, shown: bool) -> Iterator[Callable[[int], None] | None]:
    """A function that takes the bytes just read. It draws the bar itself: a thread would make forking unsafe."""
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
