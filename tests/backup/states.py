"""What the tests of backups share."""

import sqlite3
from contextlib import closing

from tests.support import SECRET, call, lines, write_mbox

KEYED = {"MAILSTENCIL_SECRET": SECRET}
FLAGS = ("--k", 3, "--no-ocr")


def classify(state, mails, *flags):
    """The events of these mails."""
    box = state.with_suffix(".mbox")
    box.unlink(missing_ok=True)
    return lines("classify", write_mbox(box, mails), "--state", state, "--jobs", 1, *FLAGS, *flags, env=KEYED)


def move(source, target, file):
    """Back up and restore. Both must report the same contents, which are returned."""
    [written] = lines("backup", *source, "-o", file, env=KEYED)
    assert lines("restore", file, *target, env=KEYED) == [written]
    return written


def tables(state):
    """All rows of a state folder, by table."""
    with closing(sqlite3.connect(state / "state.sqlite")) as database:
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        found = {name: {row[0]: row[-1] for row in database.execute(f"SELECT * FROM {name}")} for name in names}
    return {name: rows for name, rows in found.items() if rows}


def restore(file, *target, env=KEYED):
    return call("restore", file, *target, env=env)
