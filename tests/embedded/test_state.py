"""State and the templates stage keep their laws whatever the facets do."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailstencil.models.errors import BadInput, CannotRun
from mailstencil.models.facet import Facet
from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.models.state import State
from mailstencil.models.template_stage import TemplateStage
from mailstencil.schemas import Event, Rejected, Settings
from mailstencil.schemas.mail import Mail
from mailstencil.streams.embedded.database import Database
from tests.support import SECRET, MemoryStore, make_mail

keys = st.text("ab/", min_size=1, max_size=3)
steps = st.one_of(
    st.tuples(st.just("put"), keys, st.integers(0, 9)),
    st.tuples(st.sampled_from(["delete", "checkpoint", "rollback", "commit"]), keys, st.just(0)),
)


@given(st.lists(steps, max_size=30), st.text("ab/", max_size=2), st.text("ab/", max_size=3), st.integers(1, 5))
def test_state_on_sqlite_behaves_as_a_dict(history, prefix, after, limit):
    database = Database(None)
    store = database.store("records")
    state, now, kept = State(store), {}, {}
    for step, key, value in history:
        if step == "put":
            state.put(key, value)
            now[key] = value
        elif step == "delete":
            state.delete(key)
            now.pop(key, None)
        elif step == "rollback":
            state.rollback()
            now = dict(kept)
        else:
            state.checkpoint() if step == "checkpoint" else store.apply(state.take_changes())
            kept = dict(now)
        assert state.get(key, int) == now.get(key)
    assert state.scan(prefix, after, limit) == sorted(k for k in now if k.startswith(prefix) and k > after)[:limit]
    database.close()


class Failing(Facet):
    """Changes state and sends a record, and then fails on the mails whose subject asks for it."""

    def on_mail(self, sighting, event):
        self.context.state.put(f"saw/{event.origin}", 1)
        self.context.outbox.append(event)
        if failure := {"bad": BadInput, "bug": KeyError, "disk": CannotRun}.get(event.subject):
            raise failure("private words")


def process(subjects):
    logic = Logic(Settings(k=2), Keys(SECRET))
    shapes = [
        logic.read(Mail(raw=make_mail("<p>Hi</p>", subject=subject, to=f"{n}@example.com"), origin=str(n), time=1))
        for n, subject in subjects
    ]
    return TemplateStage(MemoryStore(), logic.settings, logic.keys, lambda c: [Failing(c)]).process(shapes)


@given(st.lists(st.sampled_from(["fine", "fine", "bad", "bug"]), max_size=8))
def test_a_failing_mail_changes_nothing(subjects):
    mixed = process(enumerate(subjects))
    clean = process((n, subject) for n, subject in enumerate(subjects) if subject == "fine")
    assert [isinstance(result, Rejected) for result in mixed.results] == [subject != "fine" for subject in subjects]
    assert [result for result in mixed.results if isinstance(result, Event)] == clean.results
    assert (mixed.changes, mixed.outbox, mixed.entries) == (clean.changes, clean.outbox, clean.entries)


def test_a_bug_is_named_without_its_message():
    [rejected] = process([(0, "bug")]).results
    assert rejected.bug
    assert "KeyError at test_state.py" in rejected.cause
    assert "private" not in rejected.cause


def test_a_failing_store_stops_the_stage():
    with pytest.raises(CannotRun):
        process([(0, "fine"), (1, "disk")])
