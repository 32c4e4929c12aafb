"""Patterns for the subject prefixes of replies and forwards. A list's or a gateway's `[tag]` may come first."""

import re

from ..languages import word_lists
from ..values.normalise import any_of

_TAGS = r"(?:\[[^\]:]{1,40}\]:? ?){0,3}"
_COLON = r" ?(?:\[\d{1,3}\])?[:：] ?"

_PREFIXES = word_lists("subject")
REPLY = re.compile(rf"{_TAGS}(?:{any_of(_PREFIXES['reply'])}){_COLON}", re.IGNORECASE)
FORWARD = re.compile(rf"{_TAGS}\[?(?:{any_of(_PREFIXES['forward'])}){_COLON}", re.IGNORECASE)
