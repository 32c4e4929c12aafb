"""Lists the versions of the models, and chooses the one that serves, on either backend."""

from datetime import UTC, datetime

from ...models.categories.classifier import starter_weights
from ...models.errors import BadInput
from ...schemas.versions import ListedVersion, Promote, RollBack
from ..backends import Backend


def listed(backend: Backend) -> list[ListedVersion]:
    """The starter model, and then the versions that are kept, the oldest first."""
    registry, starter = backend.models().registry, starter_weights()
    first = ListedVersion(version=starter.version, current=not registry.current, categories=starter.categories)
    return [first] + [
        ListedVersion(
            version=one.version,
            current=one.version == registry.current,
            source=one.source,
            time=datetime.fromtimestamp(one.time // 1000, UTC).isoformat(),
            examples=one.examples,
            categories=one.categories,
            accuracy=one.accuracy,
            predicted=one.predicted,
            waiting=one.waiting,
            held=one.held,
        )
        for one in registry.versions
    ]


def find(backend: Backend, version: str) -> ListedVersion:
    versions = listed(backend)
    if found := next(
        (one for one in versions if one.version == version), versions[0] if version == "starter" else None
    ):
        return found
    raise BadInput(f"no version {version!r} is kept: `mailstencil models` lists those that are")


def roll_back(backend: Backend, version: ListedVersion) -> None:
    backend.change_models(RollBack(version=None if version.source == "starter" else version.version))


def use(backend: Backend, version: str) -> None:
    """Promote a version that is held, or roll back to any other."""
    if (found := find(backend, version)).held:
        backend.change_models(Promote(version=found.version))
    else:
        roll_back(backend, found)
