"""Order numbers, booking codes, tracking numbers and coupon codes: what each may look like.

The patterns treat all digits alike, so they find the same spans in a line whose digits are masked.
"""

import re

from .normalise import UNSPACED

_END = r"(?![\w@%]|[.,:/][0-9]|\.[a-z]{2}|\ ?[€$£%])"
_NUMBER = re.compile(rf"[A-Za-z0-9]+(?:[-_/.][A-Z0-9]+|-[a-z0-9]*[0-9][a-z0-9]*){{0,7}}{_END}")
# A tracking number may be printed in groups, as in `9400 1000 0000`.
_SPACED = re.compile(
    rf"(?:[A-Z]{{2}}\ ?[0-9]{{3,4}}(?:\ [0-9]{{1,4}}){{2,3}}\ ?[A-Z]{{2}}"
    rf"|[0-9]{{2,5}}(?:\ [0-9]{{2,5}}){{2,8}}(?:\ [0-9A-Z])?"
    rf"|[0-9]Z(?:\ [0-9A-Z]{{2,4}}){{5,6}}){_END}"
)
# Any identifier, whole or in groups. Chinese, Japanese and Korean put no space around one.
_LETTER = rf"[^\W_{UNSPACED}]"
_ANY_ID = re.compile(
    rf"""(?=[A-Z0-9]|[a-z]+-?[0-9])(?:(?<!{_LETTER})|(?<=\b[Nn][º°]))(?<![0-9][.,:])
    (?:[A-Z]{{2}}\ ?[0-9]{{3,4}}(?:\ [0-9]{{1,4}}){{2,3}}\ ?[A-Z]{{2}}
      |[0-9]Z(?:\ [0-9A-Z]{{2,4}}){{5,6}}
      |[0-9]{{2,5}}(?:\ [0-9]{{2,5}}){{2,8}}(?:\ [0-9A-Z]|[A-Z])?
      |(?![A-Z][a-z]+[-./])(?!N[OR]\.)(?>[A-Za-z0-9]+(?:(?:[-_/]|\.\.?)[A-Z0-9]++(?![a-z])|-[a-z0-9]*[0-9][a-z0-9]*){{0,7}}))
    (?!{_LETTER}|[@%]|[.,:/][0-9]|\.[a-z]{{2}}|\ %)""",
    re.VERBOSE,
)
_NO_ID = re.compile(
    r"[0-9]{1,2}([-/.])[0-9]{1,2}\1(?:[0-9]{2}){1,2}|[0-9]{4}([-/.])[0-9]{2}\2[0-9]{2}|[0-9]+\.[0-9]{2}"
    r"|[0-9]{1,2}/[0-9]{2,4}|[0-9]{1,2}-?[A-Za-z]{3}-?(?:[0-9]{2}){1,2}|[0-9]+(?:-?[a-z]{2,}|h[0-9]*)|.*[Xx]{4}.*"
)
_COUPON = re.compile(r"[^\W_]+(?:[-_&+][^\W_]+){0,4}(?![\w@%]|[.,:/][0-9]|\.[a-z]{2}| ?[€$£%](?![0-9]))")
_DIGIT = re.compile("[0-9]")
# Public formats that need no label: 1Z…, the Universal Postal Union's S10, IMpb, and three with a fixed prefix.
PARCEL = re.compile(
    r"(?<![\w/=.-])(?:[0-9]Z[0-9A-Z]{16}|[A-Z]{2}[0-9]{9}[A-Z]{2}|[0-9]{20}(?:[0-9]{2}|[0-9]{6})?"
    r"|TB[ACM][0-9]{12}|J?JD[0-9]{16,20}|JVGL[0-9]{16,20}|[0-9]S[A-Z]{4}[0-9]{7,11})(?![\w-])"
)
_PREFIXES = ("1Z", "TB", "JD", "JJD", "JVGL", "3S")
_S10_WEIGHTS = (8, 6, 4, 2, 3, 5, 9, 7)
LONGEST = 40


def id_end(kind: str, text: str, start: int) -> int | None:
    """Where the identifier that starts at `start` ends. `kind` is order, booking, tracking or coupon."""
    if kind == "coupon":
        match = _COUPON.match(text, start)
        code = match[0] if match else ""
        fits = 3 <= len(code) <= 24 and (code.isupper() or (_DIGIT.search(code) is not None and len(code) > 4))
        return start + len(code) if fits and not _NO_ID.fullmatch(code.replace("X", "Y")) else None
    match = (kind == "tracking" and _SPACED.match(text, start)) or _NUMBER.match(text, start)
    if not match or len(code := match[0]) > LONGEST or _NO_ID.fullmatch(code):
        return None
    digits = len(_DIGIT.findall(code))
    if kind == "tracking":
        fits = len(code) >= 7 and digits >= 4
    elif digits:
        fits = len(code) >= (3 if kind == "order" else 5)
    else:
        fits = code.isupper() and 5 <= len(code) <= 12
    return match.end() if fits else None


def find_ids(text: str) -> list[tuple[int, int]]:
    """Where each run of characters stands that could be an identifier of any kind."""
    spans = []
    for match in _ANY_ID.finditer(text):
        code = match[0]
        if _DIGIT.search(code):
            fits = len(code) >= 3 and not _NO_ID.fullmatch(code)
        else:
            fits = code.isupper() and 5 <= len(code) <= 16 and "." not in code  # with a dot, it is a site's name
        if fits and len(code) <= LONGEST:
            spans.append(match.span())
    return spans


def parse_id(text: str, kind: str = "order") -> str | None:
    """The first identifier of a kind in a text, without `#` and spaces."""
    for word in re.finditer(r"[^\W_]+(?:[-./][0-9]+)*", text):
        if end := id_end(kind, text, word.start()):
            return text[word.start() : end].replace(" ", "")
    return None


def is_parcel(number: str) -> bool:
    """Whether a match of PARCEL is a tracking number even without a label: by its prefix, or its check digit."""
    if number.startswith(_PREFIXES):
        return True
    if number.isdigit():
        if not number.startswith(("9", "00")):
            return False
        return (3 * sum(map(int, number[-2::-2])) + sum(map(int, number[::-2]))) % 10 == 0
    if not number[2:11].isdigit() or not number[:2].isalpha():
        return False
    check = 11 - sum(int(digit) * weight for digit, weight in zip(number[2:10], _S10_WEIGHTS, strict=True)) % 11
    return {10: 0, 11: 5}.get(check, check) == int(number[10])
