"""Puts the stages together, in the same way for the Kafka worker and for the embedded runner."""

from typing import NamedTuple

from ..schemas.images import ImageSettings
from ..schemas.mail import Mail, Rejected
from ..schemas.settings import Settings
from ..schemas.shape import Shape
from .categories.classifier import Classifier
from .categories.labeller import Labeller
from .errors import BadInput, describe_bug
from .facet import Context
from .fields.documents import PdfText, attach_documents
from .fields.extractor import Extractor
from .guard import Guard, unguarded
from .images.pictures import Pictures
from .mail.reader import Reader
from .privacy.keys import Keys
from .rules.index import RuleIndex
from .rules.selector import RuleSelector
from .state import Store
from .template_stage import TemplateStage
from .values.regions import country_of


class Facets(NamedTuple):
    """The facets, in the order in which they see each mail. Each may read what those before it have set."""

    pictures: Pictures  # sets the sighting's `picture_text`
    labeller: Labeller  # reads that text; sets the event's category and offer
    rule_selector: RuleSelector  # sets the fields that a user's rule read
    extractor: Extractor  # reads all of those, learns from the rule's fields, and sets the others


class Logic:
    """The settings, models and rules that one process shares among its partitions.

    Reading a PDF takes a child process, so the caller supplies `pdf_text`. Without it, attached PDFs are not read.
    Limiting the time for a mail takes a clock, so the caller supplies the `guard` too.
    """

    def __init__(
        self,
        settings: Settings,
        keys: Keys,
        images: ImageSettings | None = None,
        pdf_text: PdfText | None = None,
        guard: Guard = unguarded,
    ) -> None:
        self._pdf_text = pdf_text
        self.guard = guard
        self.settings = settings
        self._region = country_of(settings.region) if settings.region else ""
        self.keys = keys
        self.images = images or ImageSettings()
        self.reader = Reader(settings, keys)
        self.classifier = Classifier()
        self.rules = RuleIndex(keys)

    def read(self, mail: Mail) -> Shape | Rejected:
        """The read stage. It keeps no durable state, and no mail makes it raise."""
        try:
            return self.guard(mail.origin, self._read, mail)
        except BadInput as error:
            return Rejected(origin=mail.origin, cause=str(error))
        except Exception as error:
            return Rejected(origin=mail.origin, cause=describe_bug(error), bug=True)

    def templates(self, store: Store) -> TemplateStage:
        """The templates stage of one partition."""
        return TemplateStage(store, self.settings, self.keys, self._facets, self.guard)

    def _read(self, mail: Mail) -> Shape:
        shape, body_parts = self.reader.open(mail)
        shape.region = self._region
        if body_parts.parts:
            attach_documents(shape, body_parts, self._pdf_text)
        self.rules.read(shape, body_parts)
        return shape

    def _facets(self, context: Context) -> Facets:
        labeller = Labeller(context, self.classifier)
        pictures = Pictures(context, self.images, labeller.on_picture)
        return Facets(pictures, labeller, RuleSelector(context, self.rules), Extractor(context))
