"""The secret that all workers of one prefix share."""

import os

from ...models.errors import CannotRun
from ...models.privacy.keys import Keys


def secret_keys() -> Keys:
    if not (secret := os.environ.get("MAILSTENCIL_SECRET")):
        raise CannotRun(
            "set MAILSTENCIL_SECRET, the same for every worker, and keep it: state is of no use without it. "
            "To make one: export MAILSTENCIL_SECRET=$(openssl rand -hex 32)"
        )
    return Keys(secret)
