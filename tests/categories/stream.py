"""The reader and the templates stage with the labeller as its only facet, and some mails to feed them."""

from itertools import count

from mailstencil.models.categories.classifier import Classifier
from mailstencil.models.categories.labeller import Labeller
from mailstencil.models.facet import domain_of
from mailstencil.models.mail.reader import Reader
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.template_stage import TemplateStage
from mailstencil.schemas import Action, Label, Settings
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.messages import Acted, Labelled
from tests.support import SECRET, MemoryStore, make_mail

KEYS = Keys(SECRET)
_reader, _numbers = Reader(Settings(), KEYS), count()

RECEIPT = ("Thanks for your order", "Order number {n}", "Subtotal $42.00", "We will tell you when it has shipped.")
FLIGHT = ("Your flight to Lisbon", "Booking reference K{n}", "LHR to LIS, seat 14A", "Online check-in opens tomorrow.")
LETTER = ("Hi Jo,", "I think I left my scarf at your place, sorry. Are you around on Sunday? Let me know.", "Love, Kim")
HIVE = ("Colony report {n}", "The queen was seen and the brood frames are capped.", "Varroa count and nectar flow")


def shape(lines, subject=None, sender="mail@shop.example", to=None, head="", **headers):
    """A mail to a new recipient, unless `to` names one. `{n}` in a line becomes a new number."""
    number = next(_numbers)
    lines = [line.replace("{n}", str(10_000 + number)) for line in lines]
    html = f"<html><head>{head}</head><body>{''.join(f'<p>{line}</p>' for line in lines)}</body></html>"
    raw = make_mail(html, sender=sender, to=to or f"p{number}@example.com", subject=subject or lines[0], **headers)
    return _reader.read(Mail(raw=raw, origin=str(number), time=1000))


class Counting(Classifier):
    """Counts the mails whose features were taken."""

    reads = 0

    def read(self, shape, picture_text=()):
        self.reads += 1
        return super().read(shape, picture_text)


class Stream:
    def __init__(self, store=None, **settings):
        self.store = MemoryStore() if store is None else store
        self.classifier, self.examples, self.entries = Counting(), [], {}
        self.stage = TemplateStage(self.store, Settings(**{"k": 3} | settings), KEYS, self._facets)

    def _facets(self, context):
        self.labeller = Labeller(context, self.classifier)
        return [self.labeller]

    def send(self, *messages):
        outcome = self.stage.process(messages)
        self.store.apply(outcome.changes)
        self.examples += outcome.outbox
        self.entries |= outcome.entries
        return outcome.results

    def mail(self, lines, times=1, **options):
        """The event of the last of so many mails."""
        return self.send(*(shape(lines, **options) for _ in range(times)))[-1]

    def label(self, template, category, offer=None):
        label = Label(template=template, category=category, offer=offer)
        return self.send(Labelled(label=label, domain=domain_of(template), time=2000))[0]

    def act(self, template, ids, action, folder=None):
        actions = (Action(template=template, id=str(mail), action=action, folder=folder) for mail in ids)
        return self.send(*(Acted(action=action, domain=domain_of(template)) for action in actions))
