"""Fits a model to labelled mail, and gives it to a state folder or to the workers."""

from collections.abc import Sequence
from pathlib import Path

from ...models.categories.dataset import LabelledMail, examples_of
from ...models.categories.evaluation import cross_validate, summarise
from ...models.categories.training import fit
from ...schemas.evaluation import Method
from ...schemas.kafka import KafkaSettings
from ...schemas.learning import Weights
from ...schemas.settings import Settings
from ...schemas.versions import Adopt
from ..clock import now
from ..embedded.state_folder import DATABASE, StateFolder
from ..versions import teach


def k_of(source: Path | KafkaSettings) -> int | None:
    """The k that the state was made with. None if there is no state yet."""
    if isinstance(source, Path):
        if not (source / DATABASE).exists():
            return None
        with StateFolder(source, writable=False) as folder:
            return folder.settings.k
    from ..kafka.client import run
    from ..kafka.provision import read_deployment

    deployment = run(source, read_deployment)
    return deployment.stamp.k if deployment else None


def put_to_use(
    cases: Sequence[LabelledMail], categories: Sequence[str] | None, source: Path | KafkaSettings, settings: Settings
) -> Weights:
    """Train on top of the starter model. A state folder that is not there yet is made with `settings`."""
    weights = fit(examples_of(cases), None, categories, now())
    if isinstance(source, Path) and not (source / DATABASE).exists():
        StateFolder(source, settings).close()
    teach(source, Adopt(weights=weights))
    return weights


def macro_f1(cases: Sequence[LabelledMail], method: Method, folds: int, categories: Sequence[str] | None) -> float:
    """Cross-validated, with no template in two folds."""
    return summarise(cross_validate(cases, method, "template", folds, categories), method, "template").macro_f1
