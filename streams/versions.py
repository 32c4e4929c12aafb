"""Lists and changes the versions of the models, in a state folder or on Kafka."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import DecodeError, json, msgpack

from ..models.categories.classifier import starter_weights
from ..models.categories.labeller import VERDICT
from ..models.errors import CannotRun
from ..models.learn_stage import LearnStage
from ..schemas.event import CATEGORIES
from ..schemas.kafka import KafkaSettings
from ..schemas.label_state import CachedLabel
from ..schemas.learning import Weights
from ..schemas.versions import LearnRequest, ModelRegistry
from .embedded.learning import STORE
from .embedded.runner import Runner
from .embedded.state_folder import StateFolder


def in_use(source: Path | KafkaSettings | None) -> tuple[ModelRegistry, Weights]:
    """The versions that are kept, and the weights of the current one."""
    registry, weights = ModelRegistry(), None
    if isinstance(source, Path):
        with StateFolder(source, writable=False) as folder:
            stage = LearnStage(folder.database.store(STORE))
            registry, weights = stage.registry(), stage.current()
    elif source is not None:
        from .kafka.client import read_compacted
        from .kafka.steps.learn import CURRENT, VERSIONS
        from .kafka.topics import MODELS

        values = read_compacted(source, MODELS)
        try:
            registry = json.decode(values.get(VERSIONS, b"{}"), type=ModelRegistry)
            weights = msgpack.decode(values[CURRENT], type=Weights) if values.get(CURRENT) else None
        except DecodeError as error:
            raise CannotRun(f"{MODELS.name(source)} holds a record that is not a model: {error}") from None
    return registry, weights or starter_weights()


def check_categories(names: Sequence[str], runner: Runner) -> None:
    """Raises CannotRun for a name that no event of this runner could have for its category."""
    known = dict.fromkeys((*CATEGORIES, *runner.logic.classifier.weights.categories))
    if set(names) - known.keys():
        known |= dict.fromkeys(_pinned_categories(runner.folder))
    for name in names:
        if name not in known:
            raise CannotRun(f"no category is called {name!r}. There are: {', '.join(known)}")


def _pinned_categories(folder: StateFolder) -> list[str]:
    """Those that people have pinned, which below k no model has learned. It goes through all templates."""
    stored = folder.templates().matching(f"d/*/t/*/{VERDICT}")
    return sorted({pinned for value in stored if (pinned := msgpack.decode(value, type=CachedLabel).pinned)})


def teach(source: Path | KafkaSettings, lesson: LearnRequest) -> None:
    """Give the learn stage a request. Workers take it up within a second or two."""
    if isinstance(source, Path):
        with StateFolder(source) as folder:
            Runner(folder).learning.teach(lesson)
        return
    from .kafka.client import send
    from .kafka.steps.learn import MODEL_BYTES, send_lesson

    record = send_lesson(lesson)
    if record.size > MODEL_BYTES:
        raise CannotRun(f"the model takes {record.size:,} bytes, more than a record holds: train fewer categories")
    send(source, [record])
