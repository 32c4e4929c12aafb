"""Works out from tags and inline styles whether text is bold, large, hidden, struck out, raised or quoted.

Style sheets are not applied. *Marks* are those properties as bits. An element's *effect* is one byte: the marks that
it sets and, three bits higher, those that it clears. Only bold and large can be cleared.
"""

import re
from functools import lru_cache

from ...schemas.shape import BOLD, CELL, HIDDEN, LARGE, LINE, QUOTED, RAISED, ROW, STRUCK

CLEARS = 3
CLEARABLE = BOLD | LARGE
SETTABLE = CLEARABLE | HIDDEN | STRUCK | RAISED | QUOTED
LARGE_PIXELS = 18  # body text in mail is 12 to 16 pixels; an <h3> is 18.7
_LONGEST_STYLE = 10_000
_PIXELS = {"px": 1, "": 1, "pt": 4 / 3, "em": 16, "rem": 16, "%": 0.16}

TAG_EFFECTS = dict.fromkeys(("b", "strong", "th", "h4", "h5", "h6"), BOLD)
TAG_EFFECTS |= dict.fromkeys(("h1", "h2", "h3"), BOLD | LARGE) | {"big": LARGE, "small": LARGE << CLEARS}
TAG_EFFECTS |= dict.fromkeys(("s", "strike", "del"), STRUCK) | {"sup": RAISED, "blockquote": QUOTED}

SILENT = frozenset(("head", "style", "script"))  # their text is not shown

_BLOCKS = """address article aside blockquote body br caption center dd details div dl dt fieldset figcaption figure
footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol option p pre section summary title ul"""
# What the start or the end of an element puts between two leaves.
TAG_BREAKS = dict.fromkeys(_BLOCKS.split(), LINE) | {"td": CELL, "th": CELL, "tr": ROW, "table": ROW}

_DECLARATION = re.compile(
    r";\s*+(font-weight|font-size|font|display|visibility|opacity|max-height|text-decoration(?:-line)?|vertical-align)"
    r"\s*:\s*([^;!]*)",
    re.ASCII,
)
_LENGTH = re.compile(r"(\d{1,9}(?:\.\d{0,9})?|\.\d{1,9})(px|pt|r?em|%|)", re.ASCII)
_SIZE_IN_FONT = re.compile(r"(?<![^ ])[\d.]{1,12}(?:px|pt|r?em|%)", re.ASCII)
_WEIGHTS = dict.fromkeys(("bold", "bolder", "600", "700", "800", "900"), True)
_WEIGHTS |= dict.fromkeys(("normal", "lighter", "100", "200", "300", "400", "500"), False)
_SIZES = dict.fromkeys(("large", "larger", "x-large", "xx-large", "xxx-large"), True)
_SIZES |= dict.fromkeys(("medium", "small", "smaller", "x-small", "xx-small"), False)
_FONT_SIZES = dict.fromkeys(("4", "5", "6", "7", "+1", "+2", "+3", "+4"), LARGE)
_FONT_SIZES |= dict.fromkeys(("1", "2", "3", "-1", "-2"), LARGE << CLEARS)


def over(below: int, above: int) -> int:
    """Combine two effects into one. Where they disagree, `above` wins."""
    touched = (above | above >> CLEARS) & CLEARABLE
    return below & ~(touched | touched << CLEARS) | above


def inherit(marks: int, effect: int) -> int:
    """Return the marks inside an element, given the marks around it and its effect."""
    return marks & ~(effect >> CLEARS & CLEARABLE) | effect & SETTABLE


def size_effect(size: str) -> int:
    """The effect of `<font size=…>`."""
    return _FONT_SIZES.get(size.strip(), 0)


def style_effect(style: str) -> int:
    """The effect of a `style` attribute."""
    effect = 0
    for name, value in _DECLARATION.findall(f";{style[:_LONGEST_STYLE]}".lower()):
        effect = over(effect, _declared(name, value.strip()[:100]))
    return effect


@lru_cache(maxsize=4096)
def _declared(name: str, value: str) -> int:
    if name == "font-weight":
        return _switch(BOLD, _WEIGHTS.get(value))
    if name == "font-size":
        return _switch(LARGE, _is_large(value))
    if name == "font":
        size = _SIZE_IN_FONT.search(value)
        if not size:
            return 0
        bold = any(_WEIGHTS.get(word) for word in value[: size.start()].split())
        return _switch(BOLD, bold) | _switch(LARGE, _is_large(size[0]))
    if name.startswith("text-decoration"):
        return STRUCK if "line-through" in value else 0
    if name == "vertical-align":
        return RAISED if value == "super" else 0
    if name in ("opacity", "max-height"):
        length = _LENGTH.fullmatch(value)
        return HIDDEN if length and not float(length[1]) else 0
    return HIDDEN if value in ("none", "hidden") else 0


def _is_large(size: str) -> bool | None:
    length = _LENGTH.fullmatch(size)
    return float(length[1]) * _PIXELS[length[2]] >= LARGE_PIXELS if length else _SIZES.get(size)


def _switch(mark: int, on: bool | None) -> int:
    return 0 if on is None else mark if on else mark << CLEARS
