"""The sender's own name, and whether the sender is the merchant or the carrier."""

import re
from functools import cache, lru_cache

from ...schemas.shape import Shape
from ..values.normalise import UNSPACED, any_of, plain
from .candidates import candidates
from .page import Page, by_forms
from .vocabulary import vocabulary

SHORTEST_PART = 3  # letters of a name that count as a part of a domain
INITIALS = 3  # a domain of so few letters may be a name's initials
SEARCHED_LINES, OPENING_LINES = 150, 20
_PARTS = re.compile(r" [-–—|·•/:] |: |\s*[()\[\]|【】]\s*|,? (?:via|from|at|@|von|bei|chez|on behalf of) ")
_DOMAIN_PREFIX = re.compile("my|mein|fly|get|go|the|use|try|join|shop|ride|drink|eat|wear|hello|hey|e|i")
_CAPITALS = re.compile(r"(?<=[a-z])(?=[A-Z])")  # within a name
_DIGIT = re.compile("[0-9]")
_NOT_LETTERS = re.compile(r"[\W_]+")


@lru_cache(maxsize=8192)  # a template's mails have the same names
def letters(name: str) -> str:
    """A name in plain spelling, without spaces and punctuation."""
    return _NOT_LETTERS.sub("", plain(name))


def _site(domain: str) -> str:
    return letters(domain.partition(".")[0])


@cache
def _mailbox() -> re.Pattern[str]:
    words = any_of(vocabulary().mailboxes)
    return re.compile(rf"^(?:{words})\b\W*|(?:\W+|(?<=[{UNSPACED}]))(?:{words})\W*$")


def _trim(name: str) -> str:
    """Without the words at its ends that name a mailbox or a department."""
    while found := _mailbox().search(plain(name).replace("-", " ").replace("_", " ")):
        name = name[: found.start()] + name[found.end() :]
    return name.strip(" '\"®™")


@lru_cache(maxsize=4096)
def _from_header(sender_name: str, domain: str) -> str:
    site = _site(domain)
    if "@" in sender_name and " " not in sender_name:
        return ""
    parts = [part for part in _PARTS.split(sender_name) if _trim(part)]
    part = next((part for part in parts if _matches(letters(_trim(part)), site)), parts[0] if parts else "")
    return part.strip() if letters(part) == site else _trim(part)  # "Daily News" of dailynews.example keeps its word


def _matches(name: str, site: str) -> bool:
    return min(len(name), len(site)) >= SHORTEST_PART and (name in site or site in name)


def is_sender(name: str, shape: Shape) -> bool:
    """Whether a name is the sender's, or has the sender's in it."""
    mine, own = letters(name), letters(_from_header(shape.sender_name, shape.sender_domain))
    return mine == own or any(
        len(whole) >= SHORTEST_PART and (mine.startswith(whole) or mine.endswith(whole))
        for whole in (own, _site(shape.sender_domain))
    )


def sender_name(page: Page) -> str | None:
    """From the `From` header, else as the text spells the domain, else the domain's own name."""
    shape = page.shape
    return _from_header(shape.sender_name, shape.sender_domain) or _from_domain(page)


def speaks_for_another(shape: Shape) -> bool:
    """Whether the sender's name has nothing of its domain, as when a carrier writes under a shop's name."""
    name = letters(shape.sender_name)
    initials = "".join(word[0] for word in plain(shape.sender_name).split())
    site = _site(shape.sender_domain)
    return bool(name and site) and name[:SHORTEST_PART] not in site and site not in name and initials not in site


def carrier_name(page: Page, merchant: str | None) -> str | None:
    """As `sender_name`, without the name of a service, as in "Heron My Deliveries", and never the merchant's."""
    name = sender_name(page)
    if not name or letters(name) == letters(merchant or ""):
        return _from_domain(page)
    first, site = name.split()[0], _site(page.shape.sender_domain)
    return first if letters(first) == site else name


def _from_domain(page: Page) -> str | None:
    label = page.shape.sender_domain.partition(".")[0]
    spell = _spelled if _DIGIT.search(label) else _spelled_without_digits
    return spell(page, letters(label)) or _thanked_by(page) or label.replace("-", " ").title() or None


def _spelled(page: Page, site: str) -> str:
    """A site's name as the text spells it."""
    best = ""
    for line, form in enumerate(page.forms[:SEARCHED_LINES] if site else ()):
        if len(site) > INITIALS and site[:SHORTEST_PART] not in form.plain and site[-SHORTEST_PART:] not in form.plain:
            continue
        for start, end in candidates(form, "name"):
            words = page.lines[line][start:end].replace("®", "").replace("™", "").split()
            for name in (" ".join(words[:count]) for count in range(1, len(words) + 1)):
                if _DIGIT.search(name) and not _DIGIT.search(site):
                    break
                if (mine := letters(name)) == site:
                    return name
                # A domain often puts a word before the name, as in "myshop" and "flyair".
                if _DOMAIN_PREFIX.fullmatch(site.removesuffix(mine)) and len(mine) >= max(SHORTEST_PART, len(best) + 1):
                    best = name
                if len(site) <= INITIALS and "".join(word[0] for word in name.split()).lower() == site:
                    return name
    return best


_spelled_without_digits = by_forms(_spelled)


@by_forms
def _thanked_by(page: Page) -> str | None:
    """The name after words such as "thank you for shopping at"."""
    for form in page.forms[:OPENING_LINES]:
        for hit in (hit for hit in form.hits if hit.role == "host"):
            if spans := [span for span in candidates(form, "name") if span[0] == hit.end + 1]:
                return None if "0" in (name := form.text[slice(*spans[-1])]) else name
    return None


@lru_cache(maxsize=4096)
def sounds_like_carrier(name: str) -> bool:
    """Whether a name has a word such as "post" or "express", or ends in one."""
    words = _NOT_LETTERS.split(plain(_CAPITALS.sub(" ", name)))
    return not vocabulary().carriers.isdisjoint(words) or letters(name).endswith(tuple(vocabulary().carriers))
