"""Writes the catalogue as one page that needs no server.

Mail text reaches it only as JSON, and the script sets it only as text. Should that ever slip, the page's content
security policy lets it run no other script and load nothing at all.
"""

from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import files
from string import Template

from msgspec import json

from ...schemas.catalogue import Entry

SHARED_SCRIPTS = ("views.js", "browse.js")  # with page.css and browse.html, the web app uses them too


def part(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def render(entries: Iterable[Entry]) -> str:
    style, script = part("page.css"), "".join(map(part, (*SHARED_SCRIPTS, "report.js")))
    data = json.encode(sorted(entries, key=lambda entry: (-entry.mails, entry.template))).decode()
    return Template(part("page.html")).substitute(
        policy=f"default-src 'none'; base-uri 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
        browse=part("browse.html"),
        style=style,
        script=script,
        data=data.replace("<", "\\u003c"),  # so that no text can close the element that holds it
    )


def _digest(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()
