"""The features of a candidate that its page's forms decide: its label, its looks, its place and its rivals.

A feature is a short sentence, which `explain` shows as it is, or a slot and a word, as in `label:total`. Nothing here
reads a digit, so mails that differ only in digits share the result. `value_features.py` adds what the digits tell.
"""

import re
from bisect import bisect
from collections import Counter
from functools import lru_cache
from string import ascii_uppercase, digits

from msgspec import Struct

from ...schemas.shape import BOLD, CELL, HIDDEN, LARGE, QUOTED, STRUCK
from ..values.dates import Span
from ..values.identifiers import PARCEL
from .candidates import candidates, is_masked
from .captions import CAPTION, heads, is_currency, lists_items, previous
from .declarations import RANKED, ValueType, fields_of
from .forms import Form
from .page import Page, by_forms
from .vocabulary import ANY_KIND, CUES, vocabulary
from .wording import FAR, LABEL_WORDS, TOUCHING, Label, aligned, caption, cue_names, wording

MOST = 150  # candidates of one type on a page; beyond them, only those with a label are ranked
NAME_LINES = 50  # further down stands small print
TRAILING_WORDS = 3  # after a value that another line labels; with more, it opens a sentence
OPENING_LINES = 12
LISTED = 20  # identifiers under one label
OPEN_LINES = 8  # from a label without a value to the candidates that it may still be meant for
TRANSACTIONS = frozenset(("purchase", "finance", "travel", "service", "event"))
ANY = "any candidate"  # its weight is the intercept
# The slots of the features that hold a word of the mail, and how each is put in a sentence.
SLOTS = {
    "label": 'its label has the word "{}"',
    "end": 'its label ends in "{}"',
    "before": '"{}" stands before its label',
    "next": '"{}" follows it',
    "after": '"{}" comes later in its sentence',
    "payee": 'it follows "{}" in a sentence with an amount',
    "name": 'it has the word "{}"',
}
_IN_ITEMS = "it stands in a list of items"
_PATTERN = str.maketrans(ascii_uppercase + digits, "A" * 26 + "0" * 10)
_FLIGHT = re.compile(r"(?:[A-Z][A-Z0]|0[A-Z])0{2,4}")
_MARKS = {BOLD: "it is bold", LARGE: "it is large"}
_RUNS = re.compile(r"(?P<A>[A-Z]+)|(?P<a>[^\W\d_]+)|0+")
_PARCEL = CUES["shipment"] | CUES["delivery"]
_TOPICS = CUES["air"] | CUES["parcel"] | CUES["lodging"] | CUES["secret"]


class Candidate(Struct, gc=False):
    """A place that may hold a field's value."""

    line: int
    span: Span
    text: str  # with its digits masked
    role: str  # of its label, if that stands close
    features: list[str]


def describe(page: Page, type: ValueType, category: str) -> list[Candidate]:
    """The candidates of a type that the reader sees as current, with the features that are each one's own."""
    found: list[Candidate] = []
    unread = _unread(page)
    forms = page.forms[:NAME_LINES] if type == "name" else page.forms
    for line, form in enumerate(forms):
        if "0" not in form.text and type not in ("name", "id") and not (type == "date" and form.hits):
            continue
        for span in candidates(form, type):
            marks = page.marks(line, span)
            if marks & unread or (type == "amount" and not form.prices and not _has_currency(page, line)):
                continue
            has_room = len(found) < MOST or (len(found) < 2 * MOST and (form.hits or forms[line - 1].hits))
            if has_room and (candidate := _labelled(page, line, span, type, category)):
                candidate.features += _looks(form, span, type)
                candidate.features += _place(page, line, marks)
                found.append(candidate)
    _compare(found, type)
    return found


@by_forms
def _unread(page: Page) -> int:
    """The marks of text that is passed over. A mail that is mostly hidden is shown by a style sheet."""
    hidden = sum(marks & HIDDEN != 0 for marks, _ in page.frame.line_marks)
    return STRUCK | QUOTED | (HIDDEN if 2 * hidden <= len(page.forms) else 0)


def mail_features(page: Page, category: str) -> list[str]:
    """The features that all candidates of a page share."""
    return [
        ANY,
        f"the mail is <{category}>",
        *(f"the mail opens with <{name}>" for name in cue_names(_opening(page) | page.forms[0].cues)),
        *(f"the mail speaks of <{name}>" for name in cue_names(page.cues & _TOPICS)),
    ]


@by_forms
def _opening(page: Page) -> int:
    """The kinds of mail that the subject names, or else the first line that names any."""
    return next((form.cues & ANY_KIND for form in page.forms[:OPENING_LINES] if form.cues & ANY_KIND), 0)


def _has_currency(page: Page, line: int) -> bool:
    near = page.forms[line - 1 : line + 2]
    return any(is_currency(form) or any(map(_is_code, form.text.split()[-3:])) for form in near)


def _is_code(word: str) -> bool:
    return word.startswith("(") and is_currency(Form(word))


def _labelled(page: Page, line: int, span: Span, type: ValueType, category: str) -> Candidate | None:
    form = page.forms[line]
    own, text = wording(form, span, type), form.text[span[0] : span[1]]
    label, where, features = own.label, "in its line", [*own.features]
    if not label.role and line:
        outside, place, more = _outside_label(page, line, type)
        features += more
        if type != "name" and line > 1 and (head := aligned(page.forms[line - 1], form, span, type)):
            label, where = head, "at the head of its column"
        elif outside and not label.telling and len(own.after.words) <= TRAILING_WORDS:
            label, where = outside, place
            if not (label.role and label.gap == TOUCHING) and _IN_ITEMS not in more:
                features += _distant(page, line, type)
        elif outside and outside.role and outside.gap == TOUCHING:
            features.append(f"its sentence stands under <{outside.role}>")
    features += _label_features(label, own.after, where, category)
    role = label.role if label.gap == TOUCHING or label.opens else ""
    if type == "amount" and _opening(page) & CUES["refund"]:
        features.append(f"its label {'names' if label.cues & CUES['refund'] else 'does not name'} the mail's refund")
    if type == "name" and "its sentence has an amount" in own.features:
        features += [f"payee:{word}" for word in label.words[-1:]]
    if type == "name" and (label.role or own.after.role) and _opening(page) & _PARCEL:
        features.append(
            f"it stands between <{label.role or 'nothing'}> and <{own.after.role or 'nothing'}> in mail about a parcel"
        )
    if type == "id":
        marked = form.text[: span[0]].rstrip().endswith((":", "#"))
        if _is_wordlike(text) and where != "in its line" and (not role or role.endswith("_word")):
            return None  # a word in capitals, such as a town under "Your booking"
        if not marked and role.endswith("_word") and _is_count(text, own.after) and not form.cues & ANY_KIND:
            return None  # as in "order 1500 copies"
        features += _of_identifier(text, role, label.role if marked else "")
    return Candidate(line, span, text, role, features)


def _is_count(code: str, after: Label) -> bool:
    book, word = vocabulary(), "".join(after.words[:1])
    return (
        code.isdigit() and len(code) <= 4 and len(word) > 3 and word not in book.fillers and word not in book.everyday
    )


def _of_identifier(code: str, role: str, set_off_from: str) -> list[str]:
    features = [f"it is {_id_kind(code)}, with {f'<{role}>' if role else 'no close label'}"]
    if set_off_from:
        features.append(f"a colon or # sets it off after <{set_off_from}>")
    if _is_wordlike(code) and (not role or role.endswith("_word")):
        features.append("it is a possible word, with no plain label")
    return features


def _outside_label(page: Page, line: int, type: ValueType) -> tuple[Label | None, str, list[str]]:
    """The label in another line, where it stands, and features of the line's column."""
    head, first = heads(page).get(line), line
    while type == "id" and first > 1 and line - first < LISTED and _is_listed(page, first):
        first -= 1  # identifiers in a list share the label of the first
    before = previous(page, first)
    near = caption(page.forms[before[0]], type) if before else None
    features: list[str] = []
    if head:
        top, depth = caption(page.forms[head[0]], type), head[1]
        paired = page.frame.breaks[line] == CELL and "0" not in page.forms[line - 1].text
        if type == "amount" and lists_items(page, head[0]) and not (paired and near and near.role):
            return near, "beside it", [_IN_ITEMS]
        if (top.role or depth == 1) and not (paired and near and (near.role or depth > 1)):
            return top, "at the head of its column", features
        features += [f"its column is headed <{top.role}>"] * bool(top.role)
    if type == "id" and not (near and near.role) and (under := _beneath(page, line, type)):
        return under, "beneath it", features
    if not before:
        return None, "", features
    return near, "in the prose above it" if len(page.forms[before[0]].text) > CAPTION else f"{before[1]} it", features


def _is_listed(page: Page, line: int) -> bool:
    return page.frame.breaks[line] != CELL and pattern(page.forms[line - 1].text) == pattern(page.forms[line].text)


def _beneath(page: Page, line: int, type: ValueType) -> Label | None:
    """A bare label in the next line that has no value of its own, as under a large code."""
    below = page.forms[line + 1 : line + 3]
    if not below or not below[0].hits or "0" in below[0].text or below[0].text.endswith(":"):
        return None
    if CELL in page.frame.breaks[line + 1 : line + 3] or _is_wordlike(page.forms[line].text):
        return None
    label = caption(below[0], type)
    taken = any(candidates(form, type) for form in below)
    return label if label.opens and label.gap == TOUCHING and "_" not in label.role and not taken else None


def _makeup(code: str) -> str:
    if _FLIGHT.fullmatch(code):
        return "two letters and a number, like a flight"
    if "0" not in code:
        return "letters"
    return "digits" if code.replace(" ", "").isdigit() else "letters and digits" if code.isalnum() else "groups"


def _is_wordlike(code: str) -> bool:
    return code.isalpha() and 3 * sum(map(code.count, "AEIOUY")) >= len(code)


def _id_kind(code: str) -> str:
    return (
        "short"
        if len(code) < 6 and "0" in code
        else _makeup(code)
        if "0" not in code or _FLIGHT.fullmatch(code)
        else "long"
    )


def _distant(page: Page, line: int, type: ValueType) -> list[str]:
    """Labels that nested tables have parted from their value, and a caption beneath a value."""
    features = []
    for before in range(line - 2, max(line - OPEN_LINES, 0), -1):
        form = page.forms[before]
        if len(form.text) > CAPTION:
            break
        if form.hits and (label := caption(form, type)).role and label.gap == TOUCHING:
            taken = any("0" in other.text and candidates(other, type) for other in page.forms[before + 1 : line])
            features.append(f"the label <{label.role}> stands some lines up{', over another value' * taken}")
            break
    for form in page.forms[line + 1 : line + 2]:
        if "0" not in form.text and len(form.text) <= CAPTION and (label := caption(form, type)).role:
            taken = any("0" in other.text and candidates(other, type) for other in page.forms[line + 2 : line + 3])
            features.append(f"the label <{label.role}> stands beneath it{', over another value' * taken}")
    return features


@lru_cache(maxsize=16384)
def _label_features(label: Label, after: Label, where: str, category: str) -> tuple[str, ...]:
    role = f"<{label.role}>" if label.role else "an unlisted label" if label.telling else "no label"
    features = [f"it has {role} {where}"]
    if label.role:
        close = "close" if label.gap == TOUCHING else "loose"
        features += [
            f"its label is {role}",
            f"its label is {role}, {label.gap}",
            f"its label {'opens with' if label.opens else 'leads up to'} {role}, {label.gap}",
            f"it has a {close} {role}{' in a deal' if category in TRANSACTIONS else ''}",
            f"it has {role}, and the mail is <{category}>",
            *(f"its label has <{other}> beside {role}" for other in label.others),
            *(f"its label also has <{other}>" for other in label.others),
        ]
    if after.role:
        features.append(f"<{after.role}> follows it, {after.gap}")
        if not label.role and after.gap != FAR:
            features.append(f"only <{after.role}> labels it, from behind")
    words = label.words
    features.append(f"its label's length is {_bucket(len(words), (1, 5, 9))} words")
    features += [f"label:{word[-16:]}" for word in words[-LABEL_WORDS:]]
    if words:
        features.append(f"end:{words[-1][-16:]}")
    if len(words) > 1:
        features.append(f"end:{words[-2][-16:]} {words[-1][-16:]}")
    return tuple(features)


def _bucket(number: int, limits: tuple[int, ...]) -> str:
    place = bisect(limits, number)
    if place == len(limits):
        return f"{limits[-1]} or more"
    least, most = limits[place - 1] if place else 0, limits[place] - 1
    return str(least) if least == most else f"{least} to {most}"


@lru_cache(maxsize=16384)
def _looks(form: Form, span: Span, type: ValueType) -> tuple[str, ...]:
    text = form.text[span[0] : span[1]]
    features = [f"its line has {_bucket(len(form.text) - len(text), (3, 25, 60, 150))} other characters"]
    if type == "amount":
        price = next((price for price in form.prices if price.start == span[0]), None)
        features.append("it has a currency" if price and price.sign else "it has no currency")
        features.append("it has cents" if re.search(r"[.,€]00(?!0)", text) else "it is a whole number")
        if is_negative(form, span):
            features.append("it is negative")
    elif type == "date":
        features.append("it has a year" if "0000" in text or text.count("00") > 2 else "it has no year")
    elif type == "digits":
        features.append(f"it has {len(text)} digits{' after a mask' * is_masked(form, span[0])}")
    elif type == "id":
        kind = _makeup(text)
        features.append(f"it is made of {kind}")
        features.append(f"it is {_bucket(len(text), (4, 5, 6, 7, 8, 10, 12, 16, 24))} characters of {kind}")
        features.append(f"it runs like {_RUNS.sub(lambda run: run.lastgroup or '0', text)[:7]}")
        features += ["it has a parcel number's format"] * bool(PARCEL.fullmatch(text.replace(" ", "")))
        features += ["it is a possible word"] * _is_wordlike(text)
    else:
        words = form.plain[span[0] : span[1]].split()
        if form.text[: span[0]].rstrip()[-1:] in ":：" and span[1] == len(form.text):
            features.append("it fills its line, or all that follows a colon")
        else:
            features.append(f"it is {'one word' if len(words) == 1 else 'several words'} amid other text")
        features += ["it is in capitals"] * text.isupper()
        features += [f"name:{word}" for word in words]
        features += ["it has digits before its last word"] * ("0" in (text.rpartition(" ")[0] or text))
        features += [f"it has the label <{hit.role}> in it" for hit in form.hits if span[0] <= hit.start < span[1]]
        rivals = [rival for rival in candidates(form, type) if rival != span]
        features += ["it is part of a longer name"] * any(a <= span[0] and span[1] <= b for a, b in rivals)
    return tuple(features)


def is_negative(form: Form, span: Span) -> bool:
    """Whether a minus sign touches an amount."""
    before = form.plain[max(span[0] - 2, 0) : span[0]]
    return "-" in form.plain[span[0] : span[1]].rstrip("-") or before.endswith("-") or (before == "- " and span[0] == 2)


def _place(page: Page, line: int, marks: int) -> list[str]:
    if not line:
        return ["it is in the subject"]
    features = [name for mark, name in _MARKS.items() if marks & mark]
    features.append(f"its place is under {_bucket(line, (12, 40))} lines")
    if len(page.forms) > 20 and 6 * line > 5 * len(page.forms):
        features.append("its place is near the end")
    return features


def _compare(found: list[Candidate], type: ValueType) -> None:
    """Add how each candidate stands among the others."""
    roles = Counter(candidate.role for candidate in found)
    last = {candidate.role: candidate for candidate in found}
    rivals: dict[str, list[str]] = {role: [] for role in roles}
    for name in fields_of(type):
        own = RANKED[name].roles
        best = next((role for role in own if role in roles), None)
        for role in roles:
            if best and role != best and (role in own or not role):
                rivals[role].append(f"it has {f'<{role}>' if role else 'no close label'}, and another has <{best}>")
                rivals[role].append(f"another candidate has a better label for {name}")
    alike: dict[str, str] = {}
    earlier = ""
    for candidate in found:
        role, features = candidate.role, candidate.features
        features += rivals[role]
        if type == "name":
            continue
        features.append(f"it is among {_bucket(len(found), (3, 8, 20))} candidates")
        if role and roles[role] > 1:
            features.append(f"it is {'the last' if last[role] is candidate else 'not the last'} with <{role}>")
        if type == "amount" and earlier in ("part", "tax") and role not in ("part", "tax"):
            features.append("it comes after the parts of a total")
        earlier = role
        if type == "id" and role:
            alike.setdefault(pattern(candidate.text), role)
        elif type == "id" and len(candidate.text) > 7 and (like := alike.get(pattern(candidate.text))):
            features.append(f"it looks like an earlier one with <{like}>")


def pattern(code: str) -> str:
    """An identifier with each letter as `A` and each digit as `0`."""
    return code.translate(_PATTERN)
