"""Removes a sender's state, or a recipient's hashes, from a state folder or on Kafka."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ...models.errors import CannotRun
from ...models.mail.addresses import registrable_domain
from ...models.mail.recipients import recipient_key
from ...models.privacy.keys import Keys
from ...models.templates.counters import partition_counts
from ...models.templates.lifecycle import received_by
from ...schemas.kafka import KafkaSettings
from ...schemas.messages import Forget
from ..embedded.runner import Runner
from ..embedded.state_folder import StateFolder
from ..rules.store import forget_on_kafka


class Party(NamedTuple):
    kind: Literal["sender", "recipient"]
    name: str

    def notice(self, keys: Keys) -> Forget:
        if self.kind == "sender":
            return Forget(origin="forget", domain=keys.domain(self.name))
        return Forget(origin="forget", recipient=recipient_key(keys, self.name))


class Forgotten(NamedTuple):
    party: Party
    templates: int  # that held something of the party
    removed: int  # those of them that went whole


def parties(senders: Sequence[str], recipients: Sequence[str]) -> list[Party]:
    """A sender is its whole domain."""
    domains = [Party("sender", registrable_domain(sender.strip())) for sender in senders]
    return domains + [Party("recipient", recipient.strip()) for recipient in recipients]


def in_folder(path: Path, asked: Sequence[Party]) -> Iterator[Forgotten]:
    """Each is committed before it is given out."""
    with StateFolder(path) as folder:
        runner = Runner(folder)
        context = runner.stage.context
        for party in asked:
            notice = party.notice(folder.keys)
            before = partition_counts(context.state).forgotten
            held = len(received_by(context, notice.recipient)) if notice.recipient else 0
            for refused in runner.notify([notice]):
                raise CannotRun(f"{party.name} was not forgotten: {refused.cause}")
            removed = partition_counts(context.state).forgotten - before
            yield Forgotten(party, max(held, removed), removed)


def on_kafka(kafka: KafkaSettings, asked: Sequence[Party]) -> None:
    """Returns when the broker has the requests. The workers take them up after the mail ahead of them."""
    from ..kafka.client import send_notices, workers_keys

    keys = workers_keys(kafka)
    notices = [party.notice(keys) for party in asked]
    forget_on_kafka(kafka, keys, {notice.domain for notice in notices if notice.domain})
    send_notices(kafka, notices)
