"""What holds for any order of mail and notices."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from mailstencil.models.errors import BadInput
from mailstencil.models.facet import Facet
from mailstencil.models.templates import matching
from mailstencil.schemas.messages import Forget, Tick
from mailstencil.schemas.shape import Shape
from tests.templates.world import DAY, DELIVERED, FOOTER, ORDERED, START, World, prose, receipt

CAPS = {"k": 2, "domain_templates": 8, "partition_templates": 10}
steps = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 12), st.sampled_from("abcd")), min_size=15, max_size=45)


def messages(world, steps):
    for kind, number, to in steps:
        sender = f"Shop <mail@{'ab'[number % 5 == 0]}.example>"
        if kind < 3:
            says, subject = [(ORDERED, "Ordered"), (DELIVERED, "Delivered")][kind % 2]
            yield world.shape(receipt(number, says, number % 3 + 1, "<i>Hi</i>" * (number % 2)), subject, sender, to)
        elif kind < 5:
            body = receipt(number, extra=f"<p>{prose(number, 20)}</p>")
            yield world.shape(body, f"Your basket has {prose(kind, 1)}", sender, to)
        elif kind < 7:
            yield world.shape(f"<p>{prose(kind, 50)}</p>{FOOTER}", prose(kind, 2), sender, to)
        elif kind < 10:
            yield world.shape(prose(number + kind * 20, 9), prose(number, 2), sender, to, kind="plain")
        elif kind == 10:
            world.time += number**2 * 3 * DAY
            yield Tick(time=world.time)
        elif number < 2:
            yield Forget(domain=world.keys.domain("b.example"))
        else:
            yield Forget(recipient=world.shape("x", to=to).recipient)


@settings(max_examples=25)
@given(steps)
def test_batches_and_restarts_change_nothing_and_the_counts_add_up(steps):
    whole, single = World(**CAPS), World(**CAPS)
    at_once = whole.feed(list(messages(whole, steps)))
    one_by_one = []
    for message in messages(single, steps):
        one_by_one += single.feed([message])
        single.restart()
    assert at_once == one_by_one
    assert whole.store == single.store
    whole.check()
    single.check()
    assert whole.counts.templates <= 10


@settings(max_examples=15)
@given(steps)
def test_grouping_does_not_depend_on_the_secret(steps):
    groupings = []
    for world in (World("one", **CAPS), World("another", **CAPS)):
        events = filter(None, world.feed(list(messages(world, steps))))
        names = [name for event in events for name in (event.template, event.m_cluster)]
        groupings.append([names.index(name) for name in names])
    assert groupings[0] == groupings[1]


@settings(max_examples=15)
@given(steps)
def test_a_mail_that_does_not_teach_changes_nothing_and_gets_the_same_ids(steps):
    world = World(**CAPS)
    for message in messages(world, steps):
        if not isinstance(message, Shape):
            world.feed([message])
            continue
        quiet = structs.replace(message, teaches=False)
        merges = world.counts.merged
        outcome = world.stage.process([quiet])
        assert not outcome.changes
        events = [*outcome.results, *world.feed([message, quiet])]
        if world.counts.merged == merges:
            assert len({(event.template, event.m_cluster) for event in events}) == 1


def test_a_replay_does_not_read_the_profiles_of_other_senders(monkeypatch):
    world = World()
    shapes = [world.shape(f"<p>{prose(n, 12)}</p>", prose(-n, 3), f"{prose(n, 1)}@free.example") for n in range(1, 30)]
    last = world.feed(shapes)[-1]
    read, profile_of = [], matching.profile_of
    monkeypatch.setattr(matching, "profile_of", lambda state, one: read.append(one) or profile_of(state, one))
    assert world.feed([structs.replace(shapes[-1], teaches=False)])[0].template == last.template
    assert read == [last.template]


def test_frozen_state_neither_learns_nor_expires():
    world = World()
    [event] = world.receipts([1])
    world.settings = structs.replace(world.settings, frozen=True)
    world.restart()
    outcome = world.stage.process([world.shape(receipt(2), "Your order A-2"), Tick(time=START + 999 * DAY)])
    assert outcome.results[0].template == event.template
    assert not outcome.changes


def interleaved(world):
    """Three senders' receipts by turns, with a new template, a new layout and a notice now and then."""
    for number in range(210):
        sender, extra = f"Shop <mail@{'abc'[number % 3]}.example>", "<hr>" * (number % 41 == 0) * number
        yield world.shape(receipt(number, extra=extra), f"Your order A-{1000 + number}", sender)
        if number % 17 == 0:
            yield world.shape(prose(number, 9), prose(-number, 2), sender, kind="plain")
        if number == 150:
            yield Forget(domain=world.keys.domain("b.example"))


class Watcher(Facet):
    """Notes the order in which mail is taken, and fails on one."""

    def __init__(self, context, seen, fatal):
        super().__init__(context)
        self.seen, self.fatal = seen, fatal

    def on_mail(self, sighting, event):
        self.seen.append(int(sighting.shape.ref))
        if sighting.shape.ref == self.fatal:
            raise BadInput("fatal")


@pytest.mark.parametrize(("cap", "fatal", "early"), [(1000, None, True), (1000, "130", True), (8, None, False)])
def test_mail_taken_before_its_turn_changes_no_answer_and_no_record(cap, fatal, early):
    seen = []
    whole = World(facets=lambda context: [Watcher(context, seen, fatal)], partition_templates=cap)
    outcome = whole.stage.process(list(interleaved(whole)))
    whole.store.apply(outcome.changes)
    single, one_by_one = World(facets=lambda context: [Watcher(context, [], fatal)], partition_templates=cap), []
    for message in interleaved(single):
        alone = single.stage.process([message])
        single.store.apply(alone.changes)
        one_by_one += alone.results
    assert outcome.results == one_by_one
    assert whole.store == single.store
    first_run = seen[: seen.index(130) + 1]
    assert (first_run != sorted(first_run)) == early
    assert seen.count(130) == 1  # a mail that stalls must not do so again at its turn
