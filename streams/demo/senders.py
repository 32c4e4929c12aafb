"""Loads the invented senders and their templates from `material/`.

A template's body is rendered twice. The `[[ ]]` pass runs once, and expands the building blocks of `blocks.html`
or `blocks.txt` in the sender's style. The `{{ }}` pass runs for each mail, and so has little left to do.
"""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import jinja2
import msgspec
from msgspec import Struct

from ...schemas.fields import Kind
from .locales import Locale

Render = Callable[[dict[str, Any]], str]
TransferEncoding = Literal["8bit", "quoted-printable", "base64"]


class Sender(Struct, frozen=True):
    name: str
    address: str
    locale: str = "us"
    skin: Literal["nested", "stacked", "cards"] = "nested"
    colour: str = "#24527a"
    encoding: TransferEncoding = "8bit"
    menu: tuple[str, ...] = ()
    legal: tuple[str, ...] = ()
    footer_links: tuple[str, ...] = ()
    goods: tuple[str, ...] = ()  # what it sells, shows or writes about

    @property
    def host(self) -> str:
        return self.address.partition("@")[2]


class Script(Struct, frozen=True):
    """One template: the script that writes a sender's mails of one sort."""

    sender: str
    story: str  # the function of `stories.py` that makes up the details
    category: str
    weight: float  # mails in a thousand, roughly
    subject: str
    body: str
    kind: Kind | None = None
    parts: tuple[Literal["txt", "html"], ...] = ("html",)
    markup: bool = False  # carries JSON-LD


class Material(Struct, frozen=True):
    locales: dict[str, Locale]
    senders: dict[str, Sender]
    words: dict[str, tuple[str, ...]]


def _read(name: str) -> str:
    return (files(__package__) / "material" / name).read_text(encoding="utf-8")


@cache
def world() -> Material:
    return msgspec.toml.decode(_read("world.toml"), type=Material)


@cache
def scripts() -> dict[str, Script]:
    text = "\n".join(_read(f"{name}.toml") for name in ("shops", "bookings", "accounts", "bulk"))
    return msgspec.toml.decode(text, type=dict[str, Script])


_ONCE = jinja2.Environment("[%", "%]", "[[", "]]", "[#", "#]", trim_blocks=True, loader=jinja2.FunctionLoader(_read))
_EACH = jinja2.Environment(trim_blocks=True, undefined=jinja2.StrictUndefined, optimized=False)
_EACH.globals.clear()  # they would be copied for every mail


def _renderer(source: str) -> Render:
    if "{" not in source:
        return lambda _: source
    template = _EACH.from_string(source)
    return lambda details: "".join(template.root_render_func(template.new_context(details, shared=True)))


@cache
def compiled(name: str) -> tuple[Render, dict[str, Render]]:
    """The renderers of a script's subject, and of each of its parts."""
    script = scripts()[name]
    body = _ONCE.from_string(script.body)
    style = {"sender": world().senders[script.sender], "markup": script.markup}
    blocks = {part: vars(_ONCE.get_template(f"blocks.{part}").make_module(style)) for part in script.parts}
    return _renderer(script.subject), {part: _renderer(body.render(blocks[part])) for part in script.parts}
