"""The Faust app. `mailstencil worker` runs it, and so does `faust -A your_module worker` with your own agents added.

    agent      reads          table       writes
    read       raw                        shapes
    labels     labels                     shapes
    actions    actions                    shapes
    templates  shapes         templates   classified, catalogue, examples, images
    learn      examples       learn       models
    images     images         images      shapes
    rules      rules                      rules
    tables     raw_tables                 clean_tables

Each may also write dead letters. Every worker follows the whole of `models` and `rules`.
The MAILSTENCIL_* variables configure the app, as they do the command. Importing it connects to nothing.
"""

from msgspec.json import Decoder

from ..models.feedback import decode_label
from ..schemas.catalogue import Entry
from ..schemas.event import Event
from ..schemas.feedback import Action
from ..schemas.rules import Rule
from ..schemas.tables import CleanTable
from .cli.worker import current_config
from .kafka import topics
from .kafka.faust_app import App

__all__ = ["actions", "app", "catalogue", "classified", "clean_tables", "labels", "raw", "raw_tables", "rules"]

app = App(current_config())

# From you. Your agents may send to these, and read them too.
raw = app.declare(topics.RAW)
labels = app.declare(topics.LABELS, decode_label)
actions = app.declare(topics.ACTIONS, Decoder(Action).decode)
rules = app.declare(topics.RULES, Decoder(Rule).decode)
raw_tables = app.declare(topics.TABLES_RAW)

# For you.
classified = app.declare(topics.CLASSIFIED, Decoder(Event).decode)
catalogue = app.declare(topics.TEMPLATES, Decoder(Entry).decode)  # None where a template has gone
clean_tables = app.declare(topics.TABLES_CLEAN, Decoder(CleanTable).decode)

# Between the agents.
shapes = app.declare(topics.SHAPES)
examples = app.declare(topics.EXAMPLES)
images = app.declare(topics.IMAGES)

templates_table = app.fenced_table("templates", topics.TEMPLATES_CHANGELOG, "Clusters, counts, labels and rules.")
learn_table = app.fenced_table("learn", topics.LEARN_CHANGELOG, "Remembered examples, and versions of the models.")
images_table = app.fenced_table("images", topics.IMAGES_CHANGELOG, "The queue of pictures, and the text read.")

AGENTS = ("read", "labels", "actions", "templates", "learn", "pictures", "rules", "tables")
app.discover(*(f"{__package__}.agents.{module}" for module in AGENTS))
