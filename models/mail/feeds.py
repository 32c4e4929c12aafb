"""Takes a mail out of a JSON object, as the feeds of mail providers and gateways wrap it."""

import binascii
import re
from typing import Any

import pybase64
from msgspec import DecodeError, json, structs

from ...schemas.mail import Mail
from ...schemas.settings import Settings
from ..errors import BadInput, too_large

NOT_NAMED = "not a mail: JSON. If a field of it holds a mail, name that with --json-mail"
_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?=\{)")
_decode_object = json.Decoder(dict[str, Any]).decode
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def is_json(raw: bytes) -> bool:
    """No header's name starts with a brace."""
    return _OBJECT.match(raw) is not None


def longest_json(max_bytes: int) -> int:
    """Room for a mail of this size in base64, or with its line ends and quotes escaped."""
    return 2 * max_bytes


def from_json(wrapped: Mail, settings: Settings) -> Mail:
    """The mail in the field that `json_mail` names. A recipient or ref in the object replaces the record's own."""
    if not settings.json_mail:
        raise BadInput(NOT_NAMED)
    if len(wrapped.raw) > longest_json(settings.max_mail_mb << 20):
        raise BadInput(too_large(settings.max_mail_mb << 20))
    try:
        value = _decode_object(_OBJECT.sub(b"", wrapped.raw, count=1))
    except (DecodeError, UnicodeDecodeError, RecursionError):
        raise BadInput("not a valid JSON object in UTF-8") from None
    text = _field(value, settings.json_mail)
    if not isinstance(text, str):
        raise BadInput(f"the JSON has no text in the field `{settings.json_mail}`, which --json-mail names")
    mail = structs.replace(wrapped, raw=_mail_in(text))
    people, ref = _field(value, settings.json_recipient), _field(value, settings.json_ref)
    if isinstance(people, list) and people:
        mail.recipient, mail.recipients = None, tuple(_as_id(one, "--json-recipient") for one in people)
    elif people not in (None, "", []):
        mail.recipient, mail.recipients = _as_id(people, "--json-recipient"), ()
    if ref not in (None, ""):
        mail.ref = _as_id(ref, "--json-ref")
    return mail


def _field(value: Any, path: str | None) -> Any:
    """What stands under this name, or else at this path, such as `envelope.to` or `records.0.raw`."""
    if path is None or path in value:
        return value.get(path)
    for step in path.split("."):
        if isinstance(value, list):
            value = value[int(step)] if step.isdecimal() and int(step) < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _as_id(value: object, flag: str) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:  # as a data frame writes 7: 7.0
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise BadInput(f"the field that {flag} names holds something other than text or a whole number")
    return str(value)


def _mail_in(text: str) -> bytes:
    """A header has a colon, and base64 has none. Gmail's API writes base64 in the URL-safe form, without padding."""
    raw = text.encode()
    if b":" in raw:
        return raw
    letters = raw.translate(_URL_SAFE, b"= \t\r\n")
    try:
        return pybase64.b64decode(letters + b"=" * (-len(letters) % 4), validate=True)
    except binascii.Error:
        raise BadInput("the field that --json-mail names holds neither a mail nor base64") from None
