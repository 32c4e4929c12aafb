"""Starts the OCR process (`recogniser.py`), sends it pictures, and returns their text.

Each message on the pipes is a length and bytes. The process says that it is ready, then answers each picture with
its lines or an ending, and exits when its input closes, so it never outlives us.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from typing import IO

from msgspec import msgpack

from ...models.images.tasks import Reply
from ...schemas.images import Ending
from ..environment import without_secrets

log = logging.getLogger("mailstencil")
CPU_SECONDS = 60  # for one picture; a banner takes under one. Not wall time, which depends on the machine's load
NICENESS = 10  # mail comes first
INSTALL = "run pip install '.[ocr]' in mailstencil's checkout"
_decode = msgpack.Decoder(tuple[str, ...] | Ending).decode


def installed() -> bool:
    return all(find_spec(name) for name in ("rapidocr", "onnxruntime", "PIL"))


def write_message(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(4, "little"))
    pipe.write(message)
    pipe.flush()


def read_message(pipe: IO[bytes]) -> bytes | None:
    """None once the other side has gone."""
    head = pipe.read(4)
    message = pipe.read(length := int.from_bytes(head, "little"))
    return message if len(head) == 4 and len(message) == length else None


class Ocr:
    """`read` blocks, and is for one thread at a time. The process starts with the first picture."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._stopped = False  # closed, or it cannot start

    def read(self, content: bytes) -> Reply:
        process = self._process if self._process and self._process.poll() is None else self._start()
        if process is None:
            return Reply("overload")
        assert process.stdin and process.stdout
        with suppress(OSError):
            write_message(process.stdin, content)
        if (answer := read_message(process.stdout)) is None:
            causes: dict[int, Ending] = {-signal.SIGPROF: "slow", -signal.SIGKILL: "overload"}
            return Reply(causes.get(process.wait(), "corrupt"))
        found = _decode(answer)
        return Reply(lines=found) if isinstance(found, tuple) else Reply(found)

    def _start(self) -> subprocess.Popen[bytes] | None:
        with self._lock:
            if self._stopped:
                return None
            self._release()
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.recogniser"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=without_secrets(os.environ)
                | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"},
                process_group=0,  # Ctrl-C is for us
            )
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process.pid, NICENESS)
        assert process.stdout
        if read_message(process.stdout) is not None:
            return process
        if not self._stopped:
            self._stopped = True
            log.warning("Pictures are not read, as OCR did not start. To see why: python -m %s.recogniser", __package__)
        return None

    def _release(self) -> None:
        if self._process:
            with suppress(OSError), self._process as process:
                process.kill()

    def close(self) -> None:
        with self._lock:
            self._stopped = True
            self._release()
