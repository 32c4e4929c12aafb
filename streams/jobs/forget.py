"""Removes a sender's state and rules, or a recipient's hashes."""

from collections.abc import Sequence

from ...models.mail.addresses import registrable_domain
from ...models.mail.recipients import recipient_key, spelling_key
from ...models.rules.index import domain_key
from ...schemas.messages import Forget
from ..backends import Backend, Forgotten


def forget(
    backend: Backend, senders: Sequence[str], recipients: Sequence[str]
) -> list[tuple[str, str, Forgotten | None]]:
    """Returns, for each: "sender" or "recipient", its name, and what was removed. A sender is its whole domain."""
    keys = backend.keys()
    domains, recipients = [registrable_domain(one.strip()) for one in senders], [one.strip() for one in recipients]
    domain_keys = [keys.domain(domain) for domain in domains]
    if domains and (rules := [name for name, rule in backend.rules().items() if domain_key(rule, keys) in domain_keys]):
        backend.change_rules(dict.fromkeys(rules))
    notices = [Forget(origin="forget", domain=key) for key in domain_keys]
    notices += [Forget(origin="forget", recipient=recipient_key(keys, recipient)) for recipient in recipients]
    kinds = ["sender"] * len(domains) + ["recipient"] * len(recipients)
    done = backend.forget(notices)
    for number, recipient in enumerate(recipients, len(domains)):
        # Release 0.1.0 kept each spelling of a Gmail address under a key of its own.
        if (key := spelling_key(keys, recipient)) != notices[number].recipient:
            both = [one for one in (done[number], *backend.forget([Forget(origin="forget", recipient=key)])) if one]
            done = [
                *done[:number],
                Forgotten(*map(sum, zip(*both, strict=True))) if both else None,
                *done[number + 1 :],
            ]
    return list(zip(kinds, [*domains, *recipients], done, strict=True))
