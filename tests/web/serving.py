"""Starts the web app on loopback, and asks it in a way that checks each answer against its OpenAPI document."""

import http.client
import json
import os
import re
import subprocess
from contextlib import contextmanager

from jsonschema import Draft202012Validator
from playwright.sync_api import expect

from mailstencil.schemas import Settings
from mailstencil.streams.web.api import Api
from mailstencil.streams.web.guard import Guard
from mailstencil.streams.web.live_catalogue import LiveCatalogue
from mailstencil.streams.web.server import application, serving
from tests.project.test_interface import closed
from tests.support import COMMAND, make_mail

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 667}
expect.set_options(timeout=60_000)


class Client:
    def __init__(self, port):
        self.port, self.url, self.used = port, f"http://127.0.0.1:{port}/", set()
        self.document = json.loads(self.raw("GET", "/openapi.json")[1])

    def raw(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        content = response.read()
        connection.close()
        return response, content

    def ask(self, method, path, body=None, status=200, **headers):
        response, content = self.raw(method, path, json.dumps(body) if isinstance(body, dict) else body, **headers)
        assert response.status == status, content
        [operation] = (
            methods[method.lower()]
            for pattern, methods in self.document["paths"].items()
            if re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), path.partition("?")[0]) and method.lower() in methods
        )
        schema = operation["responses"]["200" if status == 200 else "default"]["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": closed(self.document["components"])}).validate(json.loads(content))
        self.used |= {operation["operationId"]} if status == 200 else set()
        return json.loads(content)

    def get(self, path, **more):
        return self.ask("GET", path, **more)


@contextmanager
def served(*args, command=COMMAND, **variables):
    """`mailstencil serve`, as a user starts it. Afterwards the client has all that it logged."""
    command = [*command, "serve", "--port", "0", *map(str, args)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | variables) as process:
        try:
            said = process.stderr.readline()
            assert "The app is at" in said, said + process.stderr.read()
            client = Client(int(re.search(r":(\d+)/", said)[1]))
            yield client
        finally:
            process.terminate()
        client.log = process.stderr.read()
    assert (process.returncode, "Traceback" in client.log) == (0, False), client.log


class _OnlyCatalogue:
    queued = False


@contextmanager
def serving_entries(entries):
    """The app in this process, over a catalogue that the test made up."""
    catalogue = LiveCatalogue(None)
    catalogue.update({entry.template: entry for entry in entries})
    app = application(Api(_OnlyCatalogue(), catalogue, Settings()), Guard("127.0.0.1", None))
    with serving(app, "127.0.0.1", 0) as port:
        yield Client(port)


def ticket(number):
    """A notice whose values stand beside words that no list has."""
    html = (
        "<h1>Planned work on your line</h1><p>Our engineers will work on the network near you.</p><table>"
        f"<tr><td>Job card</td><td>WK-{48200 + 37 * number}</td></tr><tr><td>Cabinet</td><td>C{900 + number}X</td></tr>"
        "</table><p>You need not be at home.</p>"
    )
    return make_mail(
        html, sender="Fibre Desk <desk@fibre.example>", to=f"p{number}@example.com", subject="Planned work"
    )
