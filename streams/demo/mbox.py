"""Writes generated mail as an mbox. The standard library's needs a file that can seek, so no pipe."""

import re
import time
from collections.abc import Iterable
from typing import BinaryIO

from .stream import Generated

_FROM_LINE = re.compile(rb"\n(>*From )")


def write_mbox(file: BinaryIO, mails: Iterable[Generated]) -> None:
    for mail in mails:
        file.write(f"From MAILER-DAEMON {time.asctime(time.gmtime(mail.time // 1000))}\n".encode())
        file.write(_FROM_LINE.sub(rb"\n>\1", mail.raw) + b"\n")
    file.flush()
