"""The facet that gives a mail the text of the pictures that it carries. It runs before all others.

Invariants:
- A source leaves this stage only once k people received it; a URL, only once FLOOR did too.
- Text belongs to a picture, never to a template: a mail without that very picture gets none of it.
- A sender may put new content behind an old URL, so text is withheld from new mail once its time is up.
"""

from collections.abc import Callable, Sequence

from ...schemas.event import Event
from ...schemas.images import Gallery, ImageSettings, Picture, PicturesForgotten, PictureWanted, Stranger
from ...schemas.messages import Forget, Notice, PictureRead, Tick
from ...schemas.shape import Image, Shape
from ..facet import Context, Facet, Sighting, domain_of
from ..templates.records import head_of, resolve
from .gallery import DAY, Galleries, gallery_key, note_carrier, picture_key

FLOOR = 3  # recipients of a URL, whatever k is: two can be one person's two addresses, or a mail and its Cc
INLINE = "inline:"
SMALLEST_AREA = 10_000  # pixels; image paper, 4.1
NARROWEST, LOWEST = 60, 16  # pixels that a short word needs
PICTURES_PER_MAIL = 32
PATIENCE = DAY  # for an answer, before asking again; longer than the queue's retries
REMEMBERED_SOURCES = 20_000

Rescore = Callable[[str, Sequence[str], float], None]  # a template, a picture's lines, the share of mail with it


def too_small(width: int | None, height: int | None) -> bool:
    """Whether what is known of a picture's size leaves no room for text."""
    if width is None:
        return height is not None and height < LOWEST
    return width < NARROWEST or (height is not None and (height < LOWEST or width * height < SMALLEST_AREA))


class Pictures(Facet):
    """Sets `Sighting.picture_text`."""

    def __init__(self, context: Context, settings: ImageSettings, rescore: Rescore) -> None:
        super().__init__(context)
        self._reads = settings.ocr
        self._fetches = settings.ocr and settings.fetch_images
        self._rescore = rescore
        self._galleries = Galleries(context.state)
        self._names: dict[str, str] = {}  # by source; it saves time and changes no answer

    def see(self, sighting: Sighting, event: Event) -> None:
        shape = sighting.shape
        if not shape.images or not self._reads:
            return
        domain = domain_of(sighting.template)
        gallery = self.context.state.get(gallery_key(domain), Gallery)
        if sighting.teaches:
            self._count(shape, sighting.template, gallery, again=False)
        if gallery and gallery.texts:
            for name in self._named(shape.images):
                if name in gallery.passed:
                    picture = self.context.state.get(picture_key(domain, name), Picture)
                    if picture and picture.lines and not (sighting.teaches and 0 < picture.until <= shape.time):
                        sighting.picture_text += picture.lines

    def count_again(self, shape: Shape, template: str) -> None:
        """Count a mail that was absorbed before, perhaps with fetching off, and ask for whatever is still unread.

        Recipients are a set, so nobody counts twice.
        """
        state = self.context.state
        if self._reads and shape.images and head_of(state, template):
            self._count(shape, template, state.get(gallery_key(domain_of(template)), Gallery), again=True)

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

    def _count(self, shape: Shape, template: str, gallery: Gallery | None, *, again: bool) -> None:
        images = shape.images if self._fetches else [image for image in shape.images if image.source[0] == "i"]
        if not images or shape.recipient is None or not (sources := self._named(images)):
            return
        state, galleries, k = self.context.state, self._galleries, self.context.settings.k
        domain, day = domain_of(template), shape.time // DAY
        gallery = gallery or galleries.open(domain, day)
        for name, source in sources.items():
            if name in gallery.passed:
                galleries.touch(domain, gallery, gallery.passed, name, day)
                picture = state.get(picture_key(domain, name), Picture) or Picture()
                if again and not picture.lines and (picture.until or not picture.answered):
                    self._send(shape, domain, name, source)
                if again or (picture.answered and not 0 < picture.until <= shape.time):
                    continue
            else:
                need = k if source.startswith(INLINE) else max(k, FLOOR)
                counted = galleries.count(domain, gallery, name, Stranger(shape.recipient, template[-4:]), day, need)
                if counted is None:
                    continue
                picture = counted
            if not (again and template in picture.carriers) and (head := head_of(state, template)):
                note_carrier(picture, template, head.mails)
            if name in gallery.passed and picture.until <= shape.time:
                self._set_lines(domain, gallery, picture, [])
                picture.answered, picture.until = False, shape.time + PATIENCE
                self._send(shape, domain, name, source)
            state.put(picture_key(domain, name), picture)

    def _send(self, shape: Shape, domain: str, name: str, source: str) -> None:
        origin = shape.origin if source.startswith(INLINE) else ""
        request = PictureWanted(picture=name, source=source, domain=domain, mail=shape.id, origin=origin)
        self.context.outbox.append(request)

    def _set_lines(self, domain: str, gallery: Gallery, picture: Picture, lines: list[str]) -> None:
        if bool(lines) != bool(picture.lines):
            gallery.texts += 1 if lines else -1
            self.context.state.put(gallery_key(domain), gallery)
        picture.lines = lines

    def hear(self, notice: Notice) -> None:
        settings = self.context.settings
        if isinstance(notice, Forget):
            if notice.recipient:
                self._galleries.forget_recipient(notice.recipient, notice.domain)
            elif notice.domain:
                self._galleries.forget_domain(notice.domain)
                self.context.outbox.append(PicturesForgotten(domain=notice.domain))
        elif isinstance(notice, Tick) and not settings.frozen:
            self._galleries.sweep(notice.time // DAY, settings.expire_days)
        elif isinstance(notice, PictureRead) and notice.domain and not settings.frozen:
            self._take(notice, notice.domain)

    def _take(self, notice: PictureRead, domain: str) -> None:
        state, key = self.context.state, picture_key(domain, notice.picture)
        gallery = state.get(gallery_key(domain), Gallery)
        picture = state.get(key, Picture) if gallery and notice.picture in gallery.passed else None
        if gallery is None or picture is None:
            return  # forgotten or expired meanwhile
        self._set_lines(domain, gallery, picture, notice.lines)
        carriers = picture.carriers
        if notice.lines:
            picture.carriers = {}
        picture.answered, picture.until = True, notice.until
        state.put(key, picture)
        for carrier_id, carrier in carriers.items() if notice.lines else ():
            template = resolve(state, carrier_id)
            if template and (head := head_of(state, template)):
                self._rescore(template, notice.lines, carrier.mails / max(head.mails - carrier.before, carrier.mails))
