"""All that a worker runs. `step.py` says how to add to it."""

from msgspec import Struct

from ...schemas.images import PicturesForgotten, PictureWanted
from ...schemas.learning import Example
from ...schemas.versions import Unlearn
from .step import Broadcast, Route, Step
from .steps.feedback import Actions, Labels
from .steps.images import Images, send_request
from .steps.learn import Learn, Models, send_lesson
from .steps.read import Read
from .steps.rules import RuleChecks, Rules
from .steps.tables import Tables
from .steps.templates import Templates

STEPS: list[type[Step]] = [
    Read,
    Labels,
    Actions,
    RuleChecks,
    Templates,
    Learn,
    Images,
    Tables,
]

BROADCASTS: list[type[Broadcast]] = [
    Models,
    Rules,
]

# What becomes of each kind of record in Outcome.outbox. A kind without a route stops the worker.
ROUTES: dict[type[Struct], Route] = {
    Example: send_lesson,
    Unlearn: send_lesson,
    PictureWanted: send_request,
    PicturesForgotten: send_request,
}
