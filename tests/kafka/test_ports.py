import socket
import subprocess
import sys

import pytest

from mailstencil.models.errors import CannotRun
from mailstencil.streams.kafka import ports


def test_a_free_port_can_be_listened_on_and_is_below_those_that_clients_get():
    port = ports.free_port()
    with socket.create_server(("127.0.0.1", port)), socket.create_connection(("127.0.0.1", port)):
        assert 1024 < port < 32768


def test_a_port_is_not_given_out_again_before_its_server_listens():
    port = ports.free_port()
    script = f"from mailstencil.streams.kafka import ports; ports.PORTS = [{port}] * 100; ports.free_port()"
    other = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert "found no free port" in other.stderr


def test_a_port_that_a_server_has_is_not_free(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setattr(ports, "PORTS", [server.getsockname()[1]] * 100)
        with pytest.raises(CannotRun, match="found no free port"):
            ports.free_port()
