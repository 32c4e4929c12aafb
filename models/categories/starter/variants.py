"""Data augmentation: makes many varied mails from each example mail.

The examples are short and clean. Real mail has small print, menus, side ads and names that no list holds, and it
comes as HTML or text. Every share below is our own estimate of real mail, not a measurement.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from random import Random

from ....schemas.event import Attachment
from ....schemas.shape import BOLD, CELL, LARGE, ROW, Image, Layout, Shape
from .material import Draft, Phrase, read_boilerplate

# The share of each category's mail that is HTML, and that has each header.
HTML = {"personal": 0.25, "other": 0.6, "marketing": 0.7}
HEADERS = {
    "list-unsubscribe": {"personal": 0.01, "marketing": 0.4, "else": 0.08},
    "list-post": {"personal": 0.35, "marketing": 0.03, "other": 0.03, "else": 0.0},
    "list-id": {"personal": 0.1, "marketing": 0.15, "else": 0.03},
    "precedence": {"personal": 0.1, "marketing": 0.2, "other": 0.1, "else": 0.03},
    "feedback-id": {"personal": 0.0, "else": 0.15},
    "auto-submitted": {"personal": 0.0, "marketing": 0.01, "other": 0.1, "else": 0.04},
    "user-agent": {"personal": 0.5, "else": 0.03},
}
# The share that names a card, and an airport.
CARDS = {"finance": 0.25, "purchase": 0.1, "service": 0.1, "travel": 0.08, "event": 0.05, "marketing": 0.02}
AIRPORTS = {"travel": 0.3, "marketing": 0.01}
UNFILLED = 0.12  # of machine mail, as test sends and previews are
PLACEHOLDERS = ("name", "user.first_name", "value", "date", "id", "url", "site_name", "company", "email", "if", "endif")
FILLER = (  # noqa: SIM905
    "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut labore et dolore magna "
    "aliqua enim ad minim veniam quis nostrud exercitation ullamco laboris nisi aliquip ex ea commodo consequat duis "
    "aute irure in voluptate velit esse cillum eu fugiat nulla pariatur vestibulum mauris donec vitae nunc"
).split()
_VALUE = re.compile(r"[$€£]?\d[\d.,:/-]*")


class Variants:
    """A deterministic source of variants."""

    def __init__(self, drafts: Iterable[Draft], phrases: Iterable[Phrase], seed: int = 0) -> None:
        self.random = Random(seed)
        self._boilerplate = read_boilerplate()
        self._drafts: dict[tuple[str, str], list[Draft]] = defaultdict(list)
        self._phrases: dict[tuple[str, str], list[str]] = defaultdict(list)
        for draft in drafts:
            for group in ("any", draft.category, "offer" if draft.offer else f"plain {draft.category}"):
                self._drafts[draft.language, group].append(draft)
        for phrase in phrases:
            for group in (f"{phrase.topic} {phrase.strength}", phrase.strength):
                self._phrases[phrase.language, group].append(phrase.text)

    def _chance(self, share: float) -> bool:
        return self.random.random() < share

    def _lines(self, language: str, group: str, count: int) -> list[str]:
        pool = [draft for draft in self._drafts[language, group] if draft.lines]
        return [self.random.choice(self.random.choice(pool).lines) for _ in range(count if pool else 0)]

    def _listed(self, language: str, group: str, least: int, most: int) -> list[str]:
        pool = self._phrases[language, group]
        return self.random.choices(pool, k=self.random.randint(least, most)) if pool else []

    def from_phrases(self, language: str, category: str) -> Draft:
        """A mail made of listed phrases, so that the words of every list get weights of their own."""
        offer = category == "marketing" and self._chance(0.4)
        strong = self._listed(language, f"{category} strong", 1, 3)
        lines = strong[1:] + self._listed(language, f"{category} weak", 3, 9) + self._listed(language, "weak", 0, 5)
        if offer:
            lines += self._listed(language, "offer strong", 2, 3) + self._listed(language, "offer weak", 1, 4)
        self.random.shuffle(lines)
        return Draft(language, category, offer, "", "", "".join(strong[:1]), {}, lines, [])

    def vary(self, draft: Draft) -> Draft:
        """Drop some of a mail, and add some that does not belong."""
        random, language, category = self.random, draft.language, draft.category
        kept = 1 if draft.offer else random.choice((0.5, 0.8, 1))
        lines = [line for line in draft.lines if self._chance(kept)] or draft.lines[:]
        if self._chance(0.6 if category in ("marketing", "personal") else 0.25):
            most = 12 if draft.offer else {"marketing": random.choice((15, 100)), "personal": 25}.get(category, 5)
            lines += self._lines(language, f"plain {category}", random.randint(1, most))
        # Newsletters and people write about anything.
        strays = 1 + len(lines) // (4 if category in ("marketing", "personal") else 8)
        for stray in self._listed(language, "weak", 0, 3 * strays) + self._listed(language, "strong", 0, strays // 2):
            lines.insert(random.randint(0, len(lines)), stray)
        if category != "personal" and self._chance(0.3):
            lines += self._lines(language, random.choice(("plain marketing", "plain other")), random.randint(1, 2))
        if not draft.offer:
            lines = self._with_ads(lines, language, category)
        if category != "personal" and (boilerplate := self._boilerplate.get(language)) and self._chance(0.6):
            above, below = (random.choices(boilerplate, k=random.randint(0, most)) for most in (3, 8))
            lines = above + lines + below
        footer = draft.footer[:] if self._chance(0.7) else []
        if category != "personal" and (others := self._drafts[language, "any"]):
            for other in random.choices(others, k=random.choice((0, 1, 2, 5))):
                footer += other.footer
        subject = draft.subject if self._chance(0.8) else ""
        if blur := random.choice((0, 0, 0.15) if draft.offer else (0, 0, 0.15, 0.3, 0.6)):
            subject, *lines = (self._replace_words(line, blur) for line in (subject, *lines))
        if category != "personal" and self._chance(UNFILLED):
            subject, lines = self._placeholders(subject), self._unfilled(lines, category)
        return replace(draft, subject=subject, lines=lines, footer=footer)

    def _placeholders(self, line: str) -> str:
        return _VALUE.sub(lambda _: f"{{{{ {self.random.choice(PLACEHOLDERS)} }}}}", line)

    def _unfilled(self, lines: list[str], category: str) -> list[str]:
        """Make a mail look like a design that nobody has filled in: placeholders for values, or filler text."""
        if self._chance(0.5):
            return list(map(self._placeholders, lines))
        lines = lines[:]
        for _ in range(self.random.randint(1, 6 if category == "marketing" else 2)):
            filler = " ".join(self.random.choices(FILLER, k=self.random.randint(5, 25)))
            lines.insert(self.random.randint(1, len(lines) + 1), filler)
        return lines

    def move_to_pictures(self, draft: Draft) -> tuple[Draft, list[str]]:
        """Move a mail's message into its pictures, as many promotions do. Return it with their text."""
        random, language = self.random, draft.language
        banner = [line.removeprefix("# ") for line in draft.lines[:4]]
        if draft.offer:
            banner = random.sample(banner, min(len(banner), 1)) + self._listed(language, "offer strong", 1, 3)
        stand_in = random.choice(self._drafts[language, "plain marketing"] or [replace(draft, subject="", lines=[])])
        return replace(draft, subject=stand_in.subject, lines=stand_in.lines[: random.randint(0, 2)]), banner

    def _with_ads(self, lines: list[str], language: str, category: str) -> list[str]:
        """A side ad does not make an offer, and neither does a word such as `free`."""
        ads = self._listed(language, "offer weak", 0, 1 + len(lines) // 8) if category == "marketing" else []
        if len(lines) > 30 and self._chance(0.5):
            ads += self._lines(language, "offer", 2) + self._listed(language, "offer strong", 0, 2)
        for ad in ads:
            lines.insert(int(len(lines) * self.random.random() ** 2), ad)  # most stand near the top
        if len(lines) > 6 and category != "marketing" and self._chance(0.2):
            lines += self._lines(language, "offer", 1)
        return lines

    def _replace_words(self, line: str, share: float) -> str:
        """Swap words for ones that no model has seen, as another writer would."""
        words = line.split(" ")
        for at, word in enumerate(words):
            if word.isalpha() and self._chance(share):
                words[at] = "".join(self.random.choices("bcdfghjklmnpqrtvwxz", k=6))
        return " ".join(words)

    def to_shape(self, draft: Draft) -> Shape:
        """Give a mail a form: HTML or text, headers, links and markup."""
        random, category = self.random, draft.category
        person = category == "personal"
        html = self._chance(HTML.get(category, 0.8))
        subject, headers, lines = draft.subject, dict(draft.headers) if self._chance(0.7) else {}, draft.lines
        if person and self._chance(0.4):
            subject = f"Re: {subject}"
            headers |= dict.fromkeys(random.sample(("in-reply-to", "references"), random.randint(0, 2)), "")
            lines = [f"> {line}" for line in self._lines(draft.language, "personal", random.randint(0, 5))] + lines
        elif self._chance(0.03):
            subject = f"Fwd: {subject}"
        for name, shares in HEADERS.items():
            if self._chance(shares.get(category, shares["else"])):
                headers[name] = "Thunderbird" if name == "user-agent" else "yes"
        if self._chance(0.25):  # a forwarded or exported mail has lost its headers
            headers = {}
        if self._chance(CARDS.get(category, 0)):
            lines = [*lines, f"{random.choice(('Visa', 'Mastercard', 'Amex'))} 1234"]
        if self._chance(AIRPORTS.get(category, 0)):
            lines = [*lines, " | ".join(random.sample(("LHR", "JFK", "CDG", "GRU", "SIN"), random.randint(1, 3)))]
        leaves, marks, breaks = [], bytearray(), bytearray()
        for line in lines + draft.footer:
            for at, cell in enumerate(line.removeprefix("# ").split(" | ")):
                leaves.append(cell)
                emphasis = BOLD | LARGE if line.startswith("# ") else BOLD * self._chance(0.1)
                marks.append(emphasis if html and not person else 0)
                breaks.append(CELL if at else ROW)
        rich = random.choice((0.1, 1, 1, 2)) * (0.05 if person else 2.5 if category == "marketing" else 1)
        links, pictures = int(rich * random.randint(1, 15)), int(html * rich * random.randint(0, 10))
        tags = {"a": links, "img": pictures, "table": int(rich * random.randint(0, 25))} if html else {}
        if html and person and self._chance(0.4):
            tags["blockquote"] = random.randint(1, 3)
        calendar = self._chance({"event": 0.3, "travel": 0.04, "other": 0.03}.get(category, 0))
        pdf = self._chance({"marketing": 0.01, "other": 0.03, "personal": 0.05}.get(category, 0.15))
        return Shape(
            id="",
            origin="",
            time=0,
            sender_domain=draft.sender_address.rpartition("@")[2],
            sender_address=draft.sender_address,
            sender_name=draft.sender_name,
            subject=subject,
            headers=headers,
            attachments=[Attachment("application/pdf", 1)] * pdf,
            layout=Layout("", "", (), (), bytes(breaks), tags, html),
            leaves=leaves,
            marks=bytes(marks),
            links=[""] * links,
            images=[Image("")] * pictures,
            calendars=[""] * calendar,
        )
