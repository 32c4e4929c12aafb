"""Removes a sender's state and rules, or a recipient's hashes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from ...models.errors import CannotRun
from ...models.mail.addresses import first_mailbox, registrable_domain
from ...models.mail.recipients import recipient_key, spelling_key
from ...models.rules.index import domain_key
from ...schemas.messages import Forget
from ..backends import Backend, Forgotten

_URL = re.compile(r"\w+://|[\w.-]+\.\w+(:\d+)?/")


def sender_domain(typed: str) -> str:
    """The registrable domain of a domain, an address, a From header or a URL. Raises CannotRun for anything else."""
    text = re.sub(r"(?i)^from:", "", typed.strip()).strip(" \t',;")
    bare, host = text.strip('<>"'), ""
    if not _URL.match(bare) and (address := _address_in(text)):
        return registrable_domain(address)
    if not re.search(r"\s", bare):
        with suppress(ValueError):
            host = (urlsplit(bare if "://" in bare else f"//{bare}").hostname or "").removeprefix("*.")
    if not re.fullmatch(r"\.?[\w-]+(\.[\w-]+)+\.?|localhost", host):
        raise CannotRun(
            f"--sender {typed!r} names no one domain: give a domain, an address or a URL, one for each flag"
        )
    return registrable_domain(host)


def _address_in(text: str) -> str:
    """The address in `ann@example.com`, `Ann <ann@example.com>` or a mailto: link, or "" unless there is just one."""
    text = re.sub(r"(?i)\bmailto:([^?>\s]*)[^>\s]*", r"\1", text)
    outside_names = re.sub(r'"[^"]*"(?!@)|\([^()]*\)', "", text)
    return first_mailbox(text).address if outside_names.count("@") == 1 else ""


def forget(
    backend: Backend, senders: Sequence[str], recipients: Sequence[str]
) -> list[tuple[str, str, Forgotten | None]]:
    """Returns, for each: "sender" or "recipient", its name, and what was removed. A sender is its whole domain."""
    domains, typed = [sender_domain(one) for one in senders], [one.strip() for one in recipients]
    recipients = [(_address_in(one) or one) if re.search(r"[<(]|^mailto:", one) else one for one in typed]
    keys = backend.keys()
    domain_keys = [keys.domain(domain) for domain in domains]
    if domains and (rules := [name for name, rule in backend.rules().items() if domain_key(rule, keys) in domain_keys]):
        backend.change_rules(dict.fromkeys(rules))
    notices = [Forget(origin="forget", domain=key) for key in domain_keys]
    notices += [Forget(origin="forget", recipient=recipient_key(keys, recipient)) for recipient in recipients]
    kinds = ["sender"] * len(domains) + ["recipient"] * len(recipients)
    done = backend.forget(notices)
    for number, (recipient, as_typed) in enumerate(zip(recipients, typed, strict=True), len(domains)):
        # Release 0.1.0 kept each spelling of a Gmail address under a key of its own, and an id may look like a mailbox.
        for key in {spelling_key(keys, recipient), recipient_key(keys, as_typed)} - {notices[number].recipient}:
            both = [one for one in (done[number], *backend.forget([Forget(origin="forget", recipient=key)])) if one]
            done = [
                *done[:number],
                Forgotten(*map(sum, zip(*both, strict=True))) if both else None,
                *done[number + 1 :],
            ]
    return list(zip(kinds, [*domains, *recipients], done, strict=True))
