"""The gate, the sample, and the text that they let through."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailstencil.models.facet import Facet
from mailstencil.models.privacy import bags, gate
from mailstencil.models.templates.masking import PLACEHOLDER, once
from mailstencil.models.templates.sample import ROLL_MAILS, capacity
from mailstencil.models.values.placeholders import VALUE
from mailstencil.schemas.templates import Audience, Bag
from tests.templates.world import FOOTER, NAMES, ORDERED, World, prose, receipt


def test_the_kth_recipient_publishes_and_repeats_do_not():
    world = World(k=4)
    for to in ["a", "b", "c", ""] * 5:
        assert not world.send(receipt(1), to=to).published
    assert not world.topic
    assert not any(world.holds(text) for text in ("shop.example", "warehouse", "Your order", "html"))
    assert world.send(receipt(1), to="d").published
    [entry] = world.topic.values()
    assert (entry.domain, entry.sender, entry.sender_name) == ("shop.example", "mail@shop.example", "Shop")
    assert (entry.mails, entry.reach) == (21, 4)


@pytest.mark.parametrize("k", [1, 5])
def test_a_receipt_is_masked_down_to_words_with_its_items_once(k):
    world = World(k=k)
    for number in range(9):
        world.send(receipt(number, items=3), f"Your order A-{1000 + number} is placed", to="me" if k == 1 else None)
    [entry] = world.catalogue.values()
    assert entry.subject == "Your order * is placed"
    assert entry.sample[:-1] == ["Shop", f"Hi {{text}}, {ORDERED}.", "Order {id}", "{text}\t{money}", "Total\t{money}"]


def test_one_mail_of_ones_own_has_its_values_masked():
    world = World(k=1)
    world.send("<p>Order A-1001 of 3 March 2026 totals $12.50.</p>", "Invoice 77", to="")
    [entry] = world.catalogue.values()
    assert (entry.subject, entry.sample) == ("Invoice *", ["Order {id} of {date} totals {money}."])


def test_the_next_issue_shows_what_varies_between_issues():
    world = World()
    for number in range(2):
        body = f"<h1>The Weekly</h1><p>{prose(number, 60)}</p>{FOOTER}"
        world.feed([world.shape(body, f"The Weekly: {prose(number + 9, 3)}") for _ in range(capacity(3) + 2)])
    [entry] = world.catalogue.values()
    assert (entry.subject, entry.sample[:2]) == ("The Weekly: *", ["The Weekly", "{text}"])


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.sampled_from("abcde"), st.lists(st.sampled_from(["i", "love", "you", "no"]), max_size=5)),
        min_size=4,
        max_size=10,
    )
)
def test_every_shown_stretch_reached_k_people_though_its_words_are_common(mails):
    world = World()
    for to, words in mails:
        world.send(f"<p>{' '.join(words)}</p><p>{prose(0, 20)}</p>", to=to)
        for entry in filter(None, world.topic.values()):
            for stretch in re.split(PLACEHOLDER, entry.sample[0].replace(prose(0, 20), "")):
                people = {to for to, words in mails if f" {stretch.strip()} " in f" {' '.join(words)} "}
                assert not stretch.strip() or len(people) >= 3


def test_a_rare_sender_or_subject_is_not_shown():
    world = World()
    for name in NAMES[:3]:
        world.send(f"<p>{prose(0, 20)}</p>", f"Your order for {name}", f"{name} <{name}@shop.example>")
    [entry] = world.catalogue.values()
    assert (entry.sender, entry.sender_name, entry.subject) == (None, None, "Your order for *")


def test_the_sample_takes_one_mail_of_each_person_and_then_rolls_slowly():
    seen = []

    class Watcher(Facet):
        def on_mail(self, sighting, event):
            if sighting.sampled:
                seen.append((sighting.sample_size, sighting.shared("WAREHOUSE"), sighting.occurrences("Total")))
                assert not sighting.shared("A-1000")

    world = World(facets=lambda context: [Watcher(context)])
    world.receipts(range(4), to="one")
    assert seen == [(1, False, 1)]
    world.receipts(range(1, ROLL_MAILS + 50))
    assert seen[1:3] == [(2, False, 2), (3, True, 3)]
    assert seen[capacity(3) - 1 :] == [(capacity(3), True, capacity(3))] * 2
    assert sum("/slot/" in key for key in world.store) == capacity(3)
    assert world.sent <= 2
    [entry] = world.catalogue.values()
    assert entry.reach == pytest.approx(ROLL_MAILS + 50, rel=0.1)


def test_one_person_stays_one_however_long_they_get_mail():
    world = World(k=2)
    world.receipts(range(2))
    for day in range(4):
        world.tick(1)
        world.send(receipt(day, extra="<p>only for this one</p>"), "Your order", to="one")
    assert len(world.catalogue) == 1
    assert not world.holds("only for")


def test_a_huge_mail_leaves_small_records():
    world = World(k=1)
    for number in range(3):
        world.send("".join(f"<p>{prose(row + number * 900, 8)}</p>" for row in range(2500)))
    assert max(map(len, world.store.values())) < 200_000


@pytest.mark.parametrize("k", [2, 25, gate.EXACT, 1000])
def test_the_gate_is_exact(k):
    audience = Audience()
    gate.admit(audience, [f"{number:016x}" for number in range(k - 1)] * 2, k)
    assert not gate.proves(audience, k)
    gate.unite(audience, Audience(exact=["x", "y"]), k)
    assert gate.proves(audience, k)


@given(st.lists(st.sets(st.integers(0, 20)), max_size=12), st.integers(1, 25))
def test_a_bag_never_counts_too_high(sets, limit):
    bag, held = Bag(), []
    for values in sets:
        held.append(values)
        bag = bags.added(bag, bags.array(sorted(values)), limit)
        if len(held) > 3:
            bag = bags.removed(bag, bags.array(sorted(held.pop(0))))
        for value in range(21):
            true = sum(value in one for one in held)
            assert bags.count(bag, value) == true if limit > 21 else bags.count(bag, value) <= true


@pytest.mark.parametrize(
    ("kind", "texts"),
    {
        "money": ["$1,234.56", "1.234,56 €", "EUR 12", "R$ 9,90"],
        "date": ["2026-03-02", "Monday, March 2, 2026", "2 de marzo de 2026", "02.03.26"],
        "time": ["9:05 pm", "21:05:00"],
        "number": ["7", "1,200", "2.5"],
        "id": ["A-1001", "113-9999-12", "1Z999AA1", "1234567"],
        "email": ["ann+x@example.com"],
        "url": ["https://shop.example/a?b=1"],
    }.items(),
)
def test_values_get_their_type(kind, texts):
    assert [(VALUE.match(text).lastgroup, VALUE.match(text)[0]) for text in texts] == [(kind, text) for text in texts]


def test_a_block_of_several_lines_is_shown_once():
    assert once(["a", "{text}", "Qty 1", "{text}", "Qty 2", "{text}", "Qty 1", "b"]) == [
        "a",
        "{text}",
        "Qty {number}",
        "b",
    ]


@pytest.mark.parametrize(
    "row", ["<tr><td>{}</td><td>{}</td></tr>", "<tr><td>{} <b>{}</b></td></tr>", "<tr><td>{}<br>{}</td></tr>"]
)
def test_common_leaves_do_not_add_up_to_one_persons_answers(row):
    world = World()
    for answers in (("No", "Yes"), ("No", "Yes"), ("Yes", "No")):
        rows = "".join(map(row.format, ("Pregnant", "Insured"), answers)) + row.format("Clinic", "North")
        world.send(f"<table>{rows}</table>{FOOTER}")
    [entry] = world.catalogue.values()
    assert " ".join(entry.sample).split()[:6] == ["Pregnant", "{text}", "Insured", "{text}", "Clinic", "North"]


def test_short_lines_at_the_foot_of_a_long_mail_are_shown():
    world = World()
    for number in range(3):
        filler = f"<p>{'- ' * 500}</p>" * 10  # more tokens than the sample keeps
        world.send(f"<h1>Report</h1>{filler}<p>{NAMES[number]}, thanks to <b>you all</b></p>")
    [entry] = world.catalogue.values()
    assert entry.sample[-1] == "{text}, thanks to you all"
