"""Turns people's labels and recipients' actions into the notices that the templates stage takes."""

from codecs import BOM_UTF8

from msgspec import DecodeError, Raw, json

from ..schemas.feedback import Action, FieldLabel, Label
from ..schemas.messages import Acted, FieldLabelled, Labelled
from .facet import domain_of


def label_type(value: bytes) -> type[Label | FieldLabel]:
    """Which sort of label a value of `mail.labels` means to be. Decoding it as that says what is wrong with it."""
    try:
        keys = json.decode(value.removeprefix(BOM_UTF8), type=dict[str, Raw])
    except (DecodeError, UnicodeDecodeError, RecursionError):
        return Label
    return FieldLabel if "category" not in keys and ("field" in keys or "slot" in keys) else Label


def notice_of(item: Label | FieldLabel | Action, origin: str, time: int = 0) -> Labelled | FieldLabelled | Acted:
    domain = domain_of(item.template)
    if isinstance(item, Action):
        return Acted(action=item, origin=origin, time=time, domain=domain)
    if isinstance(item, FieldLabel):
        return FieldLabelled(label=item, origin=origin, time=time, domain=domain)
    return Labelled(label=item, origin=origin, time=time, domain=domain)
