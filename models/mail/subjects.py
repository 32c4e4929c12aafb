"""What mail programs put before the subject of a reply or a forward. A list's or a gateway's `[tag]` may come first."""

import re

_TAGS = r"(?:\[[^\]:]{1,40}\]:? ?){0,3}"
_COLON = r" ?(?:\[\d{1,3}\])?[:：] ?"

REPLY = re.compile(rf"{_TAGS}(?:re|aw|res|sv|antw|odp|r){_COLON}", re.IGNORECASE)
FORWARD = re.compile(
    rf"{_TAGS}\[?(?:fwd?|wg|tr|rv|enc|i|vs|vb|vl|doorst|pd|[iİ]lt|转发|轉寄|転送|전달|пересл){_COLON}", re.IGNORECASE
)
