"""Exchange's journal reports: a copy of a mail, attached to a list of everyone who received it."""

import re

from msgspec import structs

from ...schemas.mail import Mail
from ...schemas.settings import Settings
from .body_parts import BodyParts
from .forwards import attached_mails
from .mime import Part
from .recipients import fold_address, named_recipient

JOURNAL_HEADER = "x-ms-journal-report"
# What may follow an address, as in `, Expanded: staff@firm.example`, is the list or mailbox that it was reached by.
_RECIPIENT = re.compile(
    r"^(?:to|cc|bcc|recipient): *+<?(?:smtp:)?([^\s,<>@]++@[^\s,<>]++)", re.IGNORECASE | re.MULTILINE
)


def journaled(report: Mail, root: Part, settings: Settings) -> Mail | None:
    """The original with its recipients, or None if the report has none or is not to be believed."""
    if not _is_believed(report, root, settings):
        return None
    body_parts = BodyParts(root)
    originals, recipients = attached_mails(body_parts), _RECIPIENT.findall(body_parts.text)
    if not originals or not recipients:
        return None
    return structs.replace(
        report, raw=originals[0].content, recipient=None, recipients=tuple(map(str.lower, recipients))
    )


def _is_believed(report: Mail, root: Part, settings: Settings) -> bool:
    """Anyone can write a report. So it counts where `To` would, or if it came to the mailbox that is kept for them."""
    given = [one for one in (report.recipient, *report.recipients) if one]
    if not given and not settings.header_recipients:
        return False
    if not settings.journal_mailbox:
        return not given
    return fold_address(settings.journal_mailbox) in map(fold_address, given or [named_recipient(root.headers)])
