from functools import cache

import pytest

from mailstencil.models.facet import Facet
from mailstencil.models.fields.extractor import Extractor
from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.template_stage import TemplateStage
from mailstencil.schemas.mail import Mail
from mailstencil.schemas.settings import Settings
from mailstencil.streams import pdf_process
from tests.support import SECRET, MemoryStore, make_mail


@cache
def logic_at(k):
    return Logic(Settings(k=k), Keys(SECRET), pdf_text=pdf_process.text_of)


class Desk:
    """The logic with a given label in place of the classifier's, so that only extraction is tested."""

    def __init__(self, k=25):
        self.logic = logic_at(k)
        self.store, self.entries, self.sent = MemoryStore(), {}, 0
        self.category, self.offer, self.pictures = "purchase", False, []
        self.restart()

    def restart(self):
        desk = self

        class Given(Facet):
            def on_mail(self, sighting, event):
                event.category, event.offer, sighting.picture_text = desk.category, desk.offer, desk.pictures

        logic = self.logic
        self.stage = TemplateStage(self.store, logic.settings, logic.keys, lambda c: [Given(c), Extractor(c)])

    def take(self, raw):
        outcome = self.stage.process([self.logic.read(Mail(raw=raw, origin="test", time=self.sent))])
        self.store.apply(outcome.changes)
        self.entries |= outcome.entries
        assert hasattr(outcome.results[0], "fields"), outcome.results[0]
        return outcome.results[0]

    def send(self, body, category=None, **headers):
        """A body that opens with `<` is HTML. Each mail goes to a new person."""
        self.sent += 1
        self.category = category or self.category
        part = {"html" if body.startswith("<") else "text": body}
        return self.take(make_mail(**part, **{"to": f"person{self.sent}@example.com"} | headers))


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def new_desk():
    return Desk
