"""Gathers the events that `summarize` works on: from files of events, straight from mail, or from Kafka."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from pathlib import Path

from ...models.errors import CannotRun
from ...models.summaries import EventIndex
from ...schemas.event import Event
from ...schemas.images import ImageSettings
from ...schemas.mail import Rejected
from ...schemas.settings import Settings
from ..event_files import Reject, events_in


def index_files(
    paths: Sequence[str], reject: Reject, settings: Settings, state: Path | None = None, recipient: str | None = None
) -> EventIndex:
    """Each path holds events as JSON lines, or mail. Mail is classified with `state`, or with one that is not kept."""
    index, mail = EventIndex(), []
    for path in paths:
        if Path(path).suffix.lower() in (".csv", ".parquet"):
            raise CannotRun(f"{path}: a table lacks most of each event; give the mail, or classify's .jsonl output")
        if path != "-" and (Path(path).is_dir() or not Path(path).exists()):
            mail.append(path)
            continue
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
            if (events := events_in(file, path, reject)) is not None:
                index.add(events)
            elif path == "-" or Path(path).is_file():
                mail.append(path)
            else:
                raise CannotRun(f"{path} is a pipe that holds no events: give mail as a file, or as -")
    if mail:
        index.add(_classified(mail, reject, settings, state, recipient))
    return index


def _classified(
    paths: list[str], reject: Reject, settings: Settings, state: Path | None, recipient: str | None
) -> Iterator[Event]:
    from ..backends.folder import with_stored_settings
    from ..embedded.readers import processes_for
    from ..embedded.runner import Runner
    from ..embedded.state_folder import StateFolder
    from ..sources import mails_at, total_bytes

    size = total_bytes(paths)
    with StateFolder(state, with_stored_settings(state, settings) if state else settings) as folder:
        runner = Runner(folder, ImageSettings(ocr=False))
        with closing(runner.pictures):
            mails = mails_at(paths, settings, recipient)
            for results in runner.classify(mails, processes=processes_for(size)):
                for result in results:
                    if isinstance(result, Rejected):
                        reject(result)
                    else:
                        yield result
            runner.finish()
