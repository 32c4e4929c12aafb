"""Writes the JSON Schema of every public record, and the AsyncAPI document of the topics that carry them.

python -m mailstencil.streams.interface docs/interface
"""

import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ..schemas import Action, Entry, Event, FieldLabel, Label
from ..schemas.dead_letter import DeadLetter
from ..schemas.kafka import KafkaSettings
from ..schemas.rules import Rule
from ..schemas.summaries import ROW_TYPES
from ..schemas.tables import CleanTable, Verdict
from .kafka import topics
from .kafka.topics import Topic

Document = dict[str, Any]

RECORDS: dict[str, type] = {
    "event": Event,
    "entry": Entry,
    "label": Label,
    "field-label": FieldLabel,
    "action": Action,
    "rule": Rule,
    "clean-table": CleanTable,
    "row-verdict": Verdict,
    "dead-letter": DeadLetter,
    **{table.removesuffix("s"): row for table, row in ROW_TYPES.items()},
}
_REF = {"ref": "Your own id for it, which comes back in the result."}
_CLOUD_EVENTS = {
    "ce_specversion": "The version of CloudEvents: 1.0.",
    "ce_type": "What happened.",
    "ce_source": "/mailstencil/ and the prefix.",
    "ce_id": "The id in the value.",
}


class Channel(NamedTuple):
    topic: Topic
    action: str  # of the worker
    payload: str  # a key of RECORDS, or a media type
    key: str
    headers: dict[str, str]


CHANNELS = (
    Channel(
        topics.RAW,
        "receive",
        "message/rfc822",
        "Optional. It becomes the key of the event.",
        {
            "recipient": "Any opaque id of the one person who received the mail.",
            "recipients": "A JSON array of such ids. Each person gets an event.",
            **_REF,
        },
    ),
    Channel(topics.LABELS, "receive", "label", "Not used.", {}),
    Channel(topics.ACTIONS, "receive", "action", "Not used.", {}),
    Channel(topics.RULES, "receive", "rule", "The rule's name. A record without a value removes it.", {}),
    Channel(topics.TABLES_RAW, "receive", "application/octet-stream", "Optional. It is passed on.", _REF),
    Channel(topics.CLASSIFIED, "send", "event", "The key of the raw record.", _CLOUD_EVENTS),
    Channel(topics.TEMPLATES, "send", "entry", "The template's id. A record without a value removes it.", {}),
    Channel(topics.TABLES_CLEAN, "send", "clean-table", "The key of the raw record.", _CLOUD_EVENTS),
    Channel(
        topics.DEAD_LETTERS,
        "send",
        "application/octet-stream",
        "The key of the refused record.",
        {
            "mailstencil-origin": "topic/partition/offset of the refused record.",
            "mailstencil-cause": "Why it was refused.",
            "mailstencil-bug": "true if mailstencil's own code raised.",
            "mailstencil-timestamp": "The refused record's time, in milliseconds.",
            "mailstencil-part": "Which part of the refused value this is, from 1.",
            "mailstencil-parts": "How many parts there are.",
        },
    ),
)


def _message(channel: Channel, schemas: dict[str, Document]) -> Document:
    headers = {name: {"type": "string", "description": text} for name, text in channel.headers.items()}
    return {
        "contentType": "application/json" if channel.payload in schemas else channel.payload,
        "payload": schemas.get(channel.payload, {"type": "string", "format": "binary"}),
        "headers": {"type": "object", "properties": headers},
        "bindings": {"kafka": {"key": {"type": "string", "description": channel.key}}},
    }


def _asyncapi() -> Document:
    records = {channel.payload: RECORDS[channel.payload] for channel in CHANNELS if channel.payload in RECORDS}
    records["field-label"] = FieldLabel
    references, components = msgspec.json.schema_components(
        records.values(), ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(records, references, strict=True))
    schemas["label"] = {"anyOf": [schemas["label"], schemas["field-label"]]}
    named = {channel.topic.suffix.replace(".", "-"): channel for channel in CHANNELS}
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "mailstencil",
            "version": version("mailstencil"),
            "description": "A worker's public topics, with the default prefix. Fields and enumerations may grow.",
        },
        "servers": {"local": {"host": KafkaSettings().broker, "protocol": "kafka"}},
        "channels": {
            name: {
                "address": channel.topic.name(KafkaSettings()),
                "description": channel.topic.holds,
                "messages": {"record": _message(channel, schemas)},
            }
            for name, channel in named.items()
        },
        "operations": {
            name: {"action": channel.action, "channel": {"$ref": f"#/channels/{name}"}}
            for name, channel in named.items()
        },
        "components": {"schemas": components},
    }


def documents() -> dict[str, str]:
    """The text of each file, by its name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    made = {f"{name}.schema.json": dialect | msgspec.json.schema(record) for name, record in RECORDS.items()}
    return {name: json.dumps(one, indent=2) + "\n" for name, one in (made | {"asyncapi.json": _asyncapi()}).items()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in documents().items():
        (folder / file).write_text(text, encoding="utf-8")
