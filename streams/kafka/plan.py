"""All that a worker runs. `step.py` says how to add to it."""

from ..agents.labels import Actions, Labels
from ..agents.learn import Learn, Models
from ..agents.pictures import Images
from ..agents.read import Read
from ..agents.rules import RuleChecks, Rules
from ..agents.tables import Tables
from ..agents.templates import Templates
from .step import Broadcast, Step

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
