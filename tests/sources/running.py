"""What the tests of mailboxes and servers share."""

import json
import subprocess

from mailstencil.models.state import State
from mailstencil.models.templates.counters import partition_counts
from mailstencil.streams.embedded.state_folder import StateFolder
from tests.kafka.fixtures import PATIENCE, wait_for
from tests.support import COMMAND


def receipt(number, **more):
    """Keywords become headers, with `_` for `-`."""
    headers = {"From": "Shop <mail@shop.example>", "To": "ann@example.com", "Subject": f"Your order {number} is here"}
    headers |= {"Date": "Mon, 02 Mar 2026 10:00:00 +0100", "Message_ID": f"<{number}@shop.example>"} | more
    head = "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in headers.items())
    return f"{head}\nThank you for your order.\nOrder number: A-{1000 + number}\nTotal: 84.90 EUR\n".encode()


def orders(events):
    """The number of each event's `receipt`."""
    return [int(event["subject"].split()[2]) for event in events]


def counted_in(state):
    with StateFolder(state, writable=False) as folder:
        return partition_counts(State(folder.templates())).mails


class Running:
    """A command that runs until it is stopped."""

    def __init__(self, folder, *args):
        self._out, self._log = folder / f"{args[0]}.out", folder / f"{args[0]}.log"
        with self._out.open("w") as out, self._log.open("a") as log:
            self.process = subprocess.Popen([*COMMAND, *map(str, args)], stdout=out, stderr=log)

    @property
    def log(self):
        return self._log.read_text()

    def wait_for(self, condition, what):
        def checked():
            assert self.process.poll() is None, self.log
            return condition()

        return wait_for(checked, what, pause=0.02)

    def events(self, at_least):
        self.wait_for(lambda: self._out.read_text().count("\n") >= at_least, f"{at_least} events")
        return [json.loads(line) for line in self._out.read_text().split("\n")[:-1]]

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.log

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
