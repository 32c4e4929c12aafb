"""Reads people's labels, and turns them and recipients' actions into the notices that the templates stage takes."""

from codecs import BOM_UTF8

from msgspec import convert, json

from ..schemas.feedback import Action, AnyLabel, FieldLabel, Label, LabelRemoval
from ..schemas.messages import Acted, FieldLabelled, Labelled, Unlabelled
from .facet import domain_of


def decode_label(value: bytes) -> AnyLabel:
    """Decode a value of `mail.labels` as the sort of label that it means to be. Raises what msgspec raises."""
    record = json.decode(value.removeprefix(BOM_UTF8), type=dict)
    if record.get("remove", False) is not False:
        return convert(record, LabelRemoval)
    if "category" not in record and ("field" in record or "slot" in record):
        return convert(record, FieldLabel)
    if record.get("offer") in (0, 1):  # a data frame with a gap in this column writes 1.0 and 0.0
        record["offer"] = bool(record["offer"])
    return convert(record, Label)


def notice_of(item: AnyLabel | Action, origin: str, time: int = 0) -> Labelled | Unlabelled | FieldLabelled | Acted:
    domain = domain_of(item.template)
    if isinstance(item, Action):
        return Acted(action=item, origin=origin, time=time, domain=domain)
    if isinstance(item, FieldLabel):
        return FieldLabelled(label=item, origin=origin, time=time, domain=domain)
    if isinstance(item, LabelRemoval):
        return Unlabelled(template=item.template, origin=origin, time=time, domain=domain)
    return Labelled(label=item, origin=origin, time=time, domain=domain)
