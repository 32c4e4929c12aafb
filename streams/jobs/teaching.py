"""Teaches fields from one mail, and lists and removes lessons, on either backend."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from msgspec import msgpack

from ...models.errors import BadInput, CannotRun
from ...models.fields import teaching
from ...models.mail.reader import Reader
from ...models.privacy.keys import Keys
from ...models.templates.records import LESSONS, domain_key
from ...schemas.extraction import Lessons
from ...schemas.feedback import ListedLesson
from ...schemas.mail import Mail
from ...schemas.messages import Taught, Untaught
from ...schemas.settings import Settings
from ...schemas.templates import Domain
from ..backends import Backend
from ..clock import now


def lessons_from(mail: Mail, values: Sequence[tuple[str, str]], keys: Keys) -> tuple[Taught, list[teaching.Taught]]:
    """The notice that carries a mail's lessons, and what was found for each. The mail itself goes nowhere."""
    shape = Reader(Settings(), keys).read(mail)
    if not shape.sender_domain:
        raise BadInput("the mail names no sender, so a lesson would have no other mail to serve")
    taught = teaching.teach(shape, values, keys)
    lessons = [one.lesson for one in taught]
    return Taught(lessons=lessons, domain=keys.domain(shape.sender_domain), time=now(), origin="teach"), taught


def teach(backend: Backend, mail: Mail, values: Sequence[tuple[str, str]]) -> list[teaching.Taught]:
    """Teach that in this mail each name has its value. All are taught or none.

    Raises BadInput for a value that is absent or ambiguous, with a message that quotes the mail.
    """
    notice, taught = lessons_from(mail, values, backend.keys())
    for refused in backend.change_lessons([notice]):
        raise BadInput(refused.cause)
    return taught


def listed(records: Iterable[tuple[str, bytes]]) -> list[ListedLesson]:
    """The lessons among stored records of the templates stage, the oldest first."""
    stored = {key: value for key, value in records if key.count("/") == 2}
    found = []
    for key, value in stored.items():
        if key.endswith(f"/{LESSONS}"):
            domain = key.split("/")[1]
            record = stored.get(domain_key(domain, "domain"))
            name = msgpack.decode(record, type=Domain).name if record else None
            found += [
                ListedLesson(
                    id=lesson.id,
                    field=lesson.field,
                    type=lesson.type,
                    value=lesson.constant,
                    taught=datetime.fromtimestamp(lesson.time // 1000, UTC).isoformat(),
                    domain=name,
                    domain_key=domain,
                    template=lesson.template,
                    slot=lesson.slot,
                )
                for lesson in msgpack.decode(value, type=Lessons).lessons
            ]
    return sorted(found, key=lambda lesson: lesson.taught)


def lessons(backend: Backend) -> list[ListedLesson]:
    return listed(one for part in (LESSONS, "domain") for one in backend.template_records(f"/{part}"))


def removal(known: Sequence[ListedLesson], identity: str) -> Untaught:
    """The notice that removes a lesson."""
    lesson = next((lesson for lesson in known if lesson.id == identity.strip().lower()), None)
    if lesson is None:
        raise BadInput(f"no lesson has the id {identity!r}")
    return Untaught(lesson=lesson.id, domain=lesson.domain_key, time=now(), origin="teach")


def remove(backend: Backend, ids: Sequence[str]) -> None:
    known = lessons(backend)
    for refused in backend.change_lessons([removal(known, identity) for identity in dict.fromkeys(ids)]):
        raise CannotRun(refused.cause)
