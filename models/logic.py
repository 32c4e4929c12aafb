"""The stages, put together once for both shells: the Kafka worker and the embedded runner."""

from ..schemas.images import ImageSettings
from ..schemas.mail import Mail, Rejected
from ..schemas.settings import Settings
from ..schemas.shape import Shape
from .categories.classifier import Classifier
from .categories.labeller import Labeller
from .errors import BadInput, describe_bug
from .facet import Context, Facet
from .fields.extractor import Extractor
from .fields.pdf import attach_documents
from .images.pictures import Pictures
from .mail.reader import Reader
from .privacy.keys import Keys
from .rules.index import RuleIndex
from .rules.selector import RuleSelector
from .state import Store
from .template_stage import TemplateStage


class Logic:
    """What one process shares among its partitions."""

    def __init__(self, settings: Settings, keys: Keys, images: ImageSettings | None = None) -> None:
        self.settings = settings
        self.keys = keys
        self.images = images or ImageSettings()
        self.reader = Reader(settings, keys)
        self.classifier = Classifier()
        self.rules = RuleIndex(keys)

    def read(self, mail: Mail) -> Shape | Rejected:
        """The read stage. It keeps no durable state, and no mail makes it raise."""
        try:
            shape, letter = self.reader.open(mail)
            if letter.parts:
                attach_documents(shape, letter)
            self.rules.read(shape, letter)
            return shape
        except BadInput as error:
            return Rejected(origin=mail.origin, cause=str(error))
        except Exception as error:
            return Rejected(origin=mail.origin, cause=describe_bug(error), bug=True)

    def templates(self, store: Store) -> TemplateStage:
        """The templates stage of one partition."""
        return TemplateStage(store, self.settings, self.keys, self._facets)

    def _facets(self, context: Context) -> list[Facet]:
        labeller = Labeller(context, self.classifier)
        pictures = Pictures(context, self.images, labeller.on_picture)
        return [pictures, labeller, Extractor(context), RuleSelector(context, self.rules)]
