"""The facet that gives a mail the text of the pictures that it carries. It asks for those that are still unread.

Invariants:
- A source leaves this stage only once k people received it; a URL, only once MIN_URL_RECIPIENTS did too.
- Text belongs to a picture, never to a template: a mail without that very picture gets none of it.
- A sender may put new content behind an old URL, so text is withheld from new mail once its time is up.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from ...schemas.event import Event
from ...schemas.images import ImageSettings, Picture, PictureIndex, PicturesForgotten, PictureWanted, Singleton
from ...schemas.mail import DAY
from ...schemas.messages import Forget, Notice, PictureRead, Tick
from ...schemas.shape import Image, Shape
from ..facet import Context, Facet, Sighting, domain_of
from ..mail.recipients import has_spellings, known_as
from ..templates.records import head_of, resolve
from .recipient_counts import PictureCounter, index_key, note_carrier, picture_key

MIN_URL_RECIPIENTS = 3  # whatever k is: two can be one person's two addresses, or a mail and its Cc
INLINE = "inline:"
SMALLEST_AREA = 10_000  # pixels; image paper, 4.1
NARROWEST, LOWEST = 60, 16  # pixels that a short word needs
PICTURES_PER_MAIL = 32
ANSWER_TIMEOUT_MS = DAY  # then a picture is asked for again; longer than the queue's retries
REMEMBERED_SOURCES = 20_000

Rescore = Callable[[str, Sequence[str], float], None]  # a template, a picture's lines, the share of mail with it


def too_small(width: int | None, height: int | None) -> bool:
    """Whether what is known of a picture's size leaves no room for text."""
    if width is None:
        return height is not None and height < LOWEST
    return width < NARROWEST or (height is not None and (height < LOWEST or width * height < SMALLEST_AREA))


def _has_inline(shape: Shape) -> bool:
    return "i" in [image.source[0] for image in shape.images]  # all other sources start with `http`


def _dated_before(shape: Shape, time: int) -> bool:
    """Tells old mail that comes again from a new campaign that teaches nothing: forwarded, forged or under --frozen."""
    if shape.date is None:
        return False
    date = datetime.fromisoformat(shape.date)
    return 1000 * date.replace(tzinfo=date.tzinfo or UTC).timestamp() < time


class Pictures(Facet):
    """Sets `Sighting.picture_text`."""

    def __init__(self, context: Context, settings: ImageSettings, rescore: Rescore) -> None:
        super().__init__(context)
        self._reads = settings.ocr
        self._fetches = settings.ocr and settings.fetch_images
        self._rescore = rescore
        self._counter = PictureCounter(context.state)
        self._names: dict[str, str] = {}  # by source; it saves time and changes no answer

    def on_mail(self, sighting: Sighting, event: Event) -> None:
        shape = sighting.shape
        if not shape.images or not self._reads:
            return
        state, domain = self.context.state, domain_of(sighting.template)
        index = state.get(index_key(domain), PictureIndex)
        if index is None and not (sighting.teaches and (self._fetches or _has_inline(shape))):
            return
        passed, day = index.passed if index else {}, shape.time // DAY
        for name, source in self._named(shape.images).items():
            picture = state.get(picture_key(domain, name), Picture) if name in passed else None
            if picture and not sighting.teaches:
                if not 0 < picture.until <= shape.time or _dated_before(shape, picture.until):
                    sighting.picture_text += picture.lines
            elif picture and picture.answered and not 0 < picture.until <= shape.time:
                sighting.picture_text += picture.lines
                if index and passed[name] < day:
                    self._counter.touch(domain, index, passed, name, day)
            elif sighting.teaches and self._counts(shape, source):
                index = index or self._counter.open(domain, day)
                self._count(shape, sighting.template, index, name, source)

    def count_again(self, shape: Shape, template: str) -> None:
        """Count a mail that was counted before, perhaps with fetching off, and ask for whatever is still unread.

        Recipients are a set, so nobody counts twice.
        """
        state, domain = self.context.state, domain_of(template)
        if not (self._reads and (self._fetches or _has_inline(shape)) and head_of(state, template)):
            return
        for name, source in self._named(shape.images).items():
            if self._counts(shape, source):
                index = state.get(index_key(domain), PictureIndex) or self._counter.open(domain, shape.time // DAY)
                picture = state.get(picture_key(domain, name), Picture) if name in index.passed else None
                if picture is None:
                    self._count(shape, template, index, name, source, again=True)
                elif picture.until and not picture.lines:
                    self._send(shape, domain, name, source)

    def _named(self, images: list[Image]) -> dict[str, str]:
        """The sources of the first pictures that may hold text, by name."""
        names, found = self._names, {}
        for image in images:
            if not too_small(image.width, image.height):
                source = image.source
                name = names.get(source)
                if name is None:
                    if len(names) >= REMEMBERED_SOURCES:
                        names.clear()
                    name = names[source] = self.context.keys.name("picture", source)
                found[name] = source
                if len(found) == PICTURES_PER_MAIL:
                    break
        return found

    def _counts(self, shape: Shape, source: str) -> bool:
        return shape.recipient is not None and (self._fetches or source.startswith(INLINE))

    def _count(
        self, shape: Shape, template: str, index: PictureIndex, name: str, source: str, *, again: bool = False
    ) -> None:
        """Take a picture that has not passed, or has no answer that still holds."""
        state, k = self.context.state, self.context.settings.k
        domain, day = domain_of(template), shape.time // DAY
        if name in index.passed:
            self._counter.touch(domain, index, index.passed, name, day)
            picture = state.get(picture_key(domain, name), Picture)
        else:
            need = k if source.startswith(INLINE) else max(k, MIN_URL_RECIPIENTS)
            held = self._counter.recipients(domain, index, name) if has_spellings(shape) else []
            seen = Singleton(known_as(self.context.keys, shape, held), template[-4:])
            picture = self._counter.count(domain, index, name, seen, day, need)
        if picture is None:
            return
        if not (again and template in picture.carriers) and (head := head_of(state, template)):
            note_carrier(picture, template, head.mails)
        if name in index.passed and picture.until <= shape.time:
            picture.lines, picture.answered, picture.until = [], False, shape.time + ANSWER_TIMEOUT_MS
            self._send(shape, domain, name, source)
        state.put(picture_key(domain, name), picture)

    def _send(self, shape: Shape, domain: str, name: str, source: str) -> None:
        origin = shape.origin if source.startswith(INLINE) else ""
        request = PictureWanted(picture=name, source=source, domain=domain, mail=shape.id, origin=origin)
        self.context.outbox.append(request)

    def on_notice(self, notice: Notice) -> None:
        settings = self.context.settings
        if isinstance(notice, Forget):
            if notice.recipient:
                gone = self._counter.forget_recipient(notice.recipient, notice.domain)
                self.context.outbox += [PicturesForgotten(domain=domain) for domain in gone]
            elif notice.domain:
                self._counter.forget_domain(notice.domain)
                self.context.outbox.append(PicturesForgotten(domain=notice.domain))
        elif isinstance(notice, Tick) and not settings.frozen:
            self._counter.sweep(notice.time // DAY, settings.expire_days)
        elif isinstance(notice, PictureRead) and notice.domain and not settings.frozen:
            self._take(notice, notice.domain)

    def _take(self, notice: PictureRead, domain: str) -> None:
        state, key = self.context.state, picture_key(domain, notice.picture)
        index = state.get(index_key(domain), PictureIndex)
        picture = state.get(key, Picture) if index and notice.picture in index.passed else None
        if picture is None:
            return  # forgotten or expired meanwhile
        carriers = picture.carriers
        if notice.lines:
            picture.carriers = {}
        picture.lines, picture.answered, picture.until = notice.lines, True, notice.until
        state.put(key, picture)
        for carrier_id, carrier in carriers.items() if notice.lines else ():
            template = resolve(state, carrier_id)
            if template and (head := head_of(state, template)):
                self._rescore(template, notice.lines, carrier.mails / max(head.mails - carrier.before, carrier.mails))
