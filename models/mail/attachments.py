"""Lists the pictures, attachments and calendars of a mail, for its shape."""

import re
from hashlib import sha256
from urllib.parse import unquote

from msgspec.structs import replace

from ...schemas.event import Attachment
from ...schemas.shape import Image
from ..structure import limits
from .body_parts import BodyParts
from .charsets import to_utf8
from .encodings import decode_transfer, quoted_printable
from .mime import Part

KEPT_ATTACHMENTS = 200
LONGEST_FILENAME = 255  # characters, as most file systems allow
_CALENDARS = ("text/calendar", "application/ics", "text/x-vcalendar")
_FOLD = re.compile(rb"\r?\n[ \t]")


def _inline(content: bytes, body_parts: BodyParts) -> str:
    """The `Image.source` of a picture that the mail carries. Its bytes go into `body_parts.pictures`."""
    source = "inline:" + sha256(content).hexdigest()
    body_parts.pictures[source] = content
    return source


def _data_url_content(url: str) -> bytes:
    kind, _, payload = url.partition(",")
    content, encoded = payload.encode(), kind.lower().endswith("base64")
    if b"%" in content:  # the same escapes under another sign; urllib takes 80 bytes of memory for each
        content = content.replace(b"=", b"=3D").replace(b"%", b"=")
        content = quoted_printable(content, 0, len(content))
    return decode_transfer(content, 0, len(content), "base64") if encoded else content


def pictures(images: list[Image], body_parts: BodyParts) -> tuple[list[Image], list[Part]]:
    """The pictures for a shape, each once, and the parts that they show. A `cid:` that names no part is dropped."""
    images = list(dict.fromkeys(images))[: limits.KEPT_REFERENCES]
    on_web = [len(image.source) + len(image.alt) for image in images if image.source[0] in "hH"]
    if len(on_web) == len(images) and 4 * sum(on_web) <= limits.KEPT_IMAGE_BYTES:
        return images, []
    kept: list[Image] = []
    shown: dict[Part, str] = {}
    by_id = {part.content_id: part for part in reversed(body_parts.parts)}
    room = limits.KEPT_IMAGE_BYTES
    for image in images:
        if image.source[0] in "dD":
            image = replace(image, source=_inline(_data_url_content(image.source), body_parts))
        elif image.source[0] in "cC":
            part = by_id.get(unquote(image.source[4 : limits.LONGEST_URL]).strip("<>"))
            if part is None:
                continue
            shown[part] = shown.get(part) or _inline(part.content, body_parts)
            image = replace(image, source=shown[part])
        room -= len((image.source + image.alt).encode())
        if room >= 0:
            kept.append(image)
    return kept, list(shown)


def files(body_parts: BodyParts, shown: list[Part]) -> list[Attachment]:
    """The files, without the pictures that the body shows and the parts that restate it."""
    attached = [part for part in body_parts.parts if part not in shown and part not in body_parts.alternatives]
    return [
        Attachment(part.type, len(part.content), part.filename[:LONGEST_FILENAME])
        for part in attached[:KEPT_ATTACHMENTS]
    ]


def calendars(body_parts: BodyParts) -> list[str]:
    """The text of each calendar. An invitation often carries the same one twice."""
    parts = (part for part in body_parts.parts if part.type in _CALENDARS or part.filename.lower().endswith(".ics"))
    # A line may be folded inside a character, so it is unfolded before it is decoded.
    unfolded = (to_utf8(_FOLD.sub(b"", part.content), part.parameters.get("charset", "")) for part in parts)
    texts = dict.fromkeys(text.decode().replace("\r\n", "\n").strip() for text in unfolded)
    return limits.those_that_fit(list(filter(None, texts)), limits.KEPT_MARKUP_BYTES)
