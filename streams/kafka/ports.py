"""Ports on loopback for servers that will listen on them only some seconds later, or again after a restart."""

import random
import socket
from contextlib import suppress

from ...models.errors import CannotRun

# Linux and macOS number outgoing connections from 32768 up, so any client could take a port there in the meantime.
PORTS = range(20000, 32768)


def free_port() -> int:
    """A TCP port that nothing listens on, and that no other call gets while this process lives."""
    for port in random.SystemRandom().sample(PORTS, 100):
        # The UDP port of the same number marks it as given out, and is not in the server's way.
        with socket.socket(type=socket.SOCK_DGRAM) as mark, suppress(OSError):
            mark.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            mark.detach()
            return port
    raise CannotRun(f"found no free port on 127.0.0.1 from {PORTS[0]} to {PORTS[-1]}")
