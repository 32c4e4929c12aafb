"""Runs the command with faults built in, which a mail sets off by its subject: `python hostile.py ARGS...`."""

import os
import re
import signal
from contextlib import suppress
from itertools import repeat

from mailstencil.models.fields.extractor import Extractor
from mailstencil.models.mail.reader import Reader
from mailstencil.streams import watchdog
from mailstencil.streams.cli.main import main


def loop():
    while True:
        with suppress(Exception):
            sum(range(1000))


FAULTS = {
    "loop": loop,
    "backtrack": lambda: re.match("(a+)+$", "a" * 60 + "b"),
    "hang": lambda: sum(repeat(0)),  # compiled code that never looks at signals
    "crash": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "recurse": (recurse := lambda: recurse()),
    "exhaust": lambda: bytes(1 << 62),
}


def set_off(stage, subject):
    if subject.startswith(stage):
        FAULTS[subject.split()[1]]()


def install():
    read, extract = Reader.open, Extractor.on_mail

    def open_mail(self, mail):
        opened = read(self, mail)
        set_off("read", opened[0].subject)
        return opened

    Reader.open = open_mail
    Extractor.on_mail = lambda self, sighting, event: set_off("fields", event.subject) or extract(self, sighting, event)
    watchdog.SECONDS, watchdog.TICK_SECONDS = 0.6, 0.1


if __name__ == "__main__":
    install()
    main()
