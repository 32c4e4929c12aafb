"""`make demo-kafka`: the commands that a user would type, on a broker and a worker that leave nothing behind."""

import os
import secrets
import shlex
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from msgspec import json

from ...models.errors import CannotRun
from ...schemas.event import Event
from ..kafka.broker import LocalBroker, free_port

QUIET_SECONDS = 10  # without an event, after which the worker is taken to be done


def _command(*words: object) -> list[str]:
    print(f"\n$ mailstencil {shlex.join(map(str, words))}", flush=True)
    return [sys.executable, "-m", "mailstencil.streams", *map(str, words)]


def _run(*words: object, capture: bool = False) -> bytes:
    done = subprocess.run(_command(*words), stdout=subprocess.PIPE if capture else None, check=False)
    if done.returncode not in (0, 1):
        raise CannotRun(f"`{words[0]}` failed")
    return done.stdout or b""


def demo(mail: str | None) -> None:
    os.environ["MAILSTENCIL_SECRET"] = secrets.token_hex(32)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mailstencil-")))
        broker = LocalBroker(folder / "kafka", free_port())
        _command("broker", "--port", broker.port, "--data", broker.data)
        stack.callback(broker.stop)
        broker.start()
        where = ("--broker", f"127.0.0.1:{broker.port}")
        own_mailbox = ("--k", 1) if mail else ()
        if not mail:
            _run("generate", "-o", folder / "generated.mbox")
        _run("produce", Path(mail or folder / "generated.mbox").expanduser(), *where)
        start = _command("worker", *where, "--state", folder / "worker", *own_mailbox, "--log-level", "warning")
        worker = stack.enter_context(subprocess.Popen(start))
        stack.callback(worker.terminate)
        print(_run("consume", *where, "--count", 1, "--timeout", 120, capture=True).decode(), end="")
        lines = _run("consume", *where, "--timeout", QUIET_SECONDS, capture=True)
        categories = Counter(event.category for event in json.Decoder(Event).decode_lines(lines))
        print(f"{categories.total():,} events:", ", ".join(f"{n:,} {name}" for name, n in categories.most_common()))
        if sys.stdout.isatty():
            _run("templates", *where)
        else:
            print(len(_run("templates", *where, capture=True).splitlines()), "templates in the catalogue")
    print("\nThe worker and the broker have stopped, and their files are removed.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        demo(sys.argv[1] if sys.argv[1:] else None)
    except CannotRun as error:
        sys.exit(f"mailstencil: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
