"""Every varying value of a known template is in its events, typed and named."""

import csv
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import json

from mailstencil.models.errors import CannotRun
from mailstencil.models.fields.marked_lines import marked_lines
from mailstencil.models.slots.units import MARK, units_of
from tests.slots.receipts import Partition, html, mail, sale, text
from tests.support import call, lines, write_mbox


def filled(layout=html, count=12, **settings):
    partition = Partition(slots=True, **settings)
    return partition, [partition.send(layout(sale(number))) for number in range(count)]


def single(event):
    return {slot.name: (slot.type, slot.value) for slot in event.slots if slot.row is None}


def rows(event):
    found = defaultdict(list)
    for slot in event.slots:
        if slot.row is not None:
            found[slot.row].append(slot.value)
    return [sorted(found[row]) for row in range(len(found))]


@pytest.mark.parametrize("layout", [html, text])
@pytest.mark.parametrize("k", [1, 25])
@pytest.mark.parametrize("person", [{}, {"to": "ann@example.com"}], ids=["many", "one"])
def test_every_varying_value_and_nothing_else(layout, k, person):
    partition, ids = Partition(slots=True, k=k), defaultdict(set)
    for number in range(40):
        one = sale(number, items=9 if number == 30 else None, rebate="5.00" if number % 4 == 3 else None)
        event = partition.send(layout(one), **person)
        if number < 3:
            continue
        wanted = {
            "hi": ("text", one.name),
            "glyph": ("id", one.code),
            "placed": ("date", f"2026-03-{one.day:02}"),
            "things_travel_from": ("text", one.towns[0]),
            "to": ("text", one.towns[1]),
            "cartage": ("amount", f"{one.day + 1}.05"),
            "quantum": ("amount", one.total),
        }
        wanted |= {"moon_bonus": ("amount", "5.00")} if one.rebate else {}
        wanted |= {"moon_credit": ("amount", f"{one.day + 950}.00")} if layout is html else {}
        assert single(event) == wanted, number
        assert rows(event) == [sorted((name, str(count), price)) for name, count, price in one.items], number
        for slot in event.slots:
            ids[slot.name].add(slot.id)
    assert {len(one) for one in ids.values()} == {1}
    assert len(set.union(*ids.values())) == len(ids)


@pytest.mark.parametrize("layout", [html, text])
def test_a_product_that_everybody_buys_is_a_row_like_the_others(layout):
    partition = Partition(slots=True)
    for number in range(24):
        one = sale(number)
        one.items.insert(number % 4, ("Matches", 1 + number % 2, f"1.{10 + number}"))
        event = partition.send(layout(one))
        assert number < 4 or rows(event) == [sorted((name, str(n), price)) for name, n, price in one.items], number


def test_slots_are_off_by_default_but_are_learned_all_the_same():
    plain = Partition()
    events = [plain.send(html(sale(number))) for number in range(12)]
    assert b'"slots"' not in json.encode(events[-1])
    asked = Partition(slots=True, frozen=True)
    asked.store.update(plain.store)
    assert asked.send(html(sale(50))).slots == filled()[0].send(html(sale(50))).slots != []


def test_a_promotion_and_a_restart_move_nothing():
    partition, events = filled()
    partition.restart()
    later = partition.send(html(sale(11), extra="<div><p>Bring a friend and both of you get a candle.</p></div>"))
    assert [slot for slot in later.slots if slot in events[-1].slots] == events[-1].slots


def test_a_status_that_seldom_differs_is_in_every_event_once_it_has():
    partition = Partition(slots=True)
    page = "<h1>Your lamp</h1><table><tr><td>Mood</td><td>{}</td></tr></table><p>Lamp {} is fine and burns well.</p>"
    events = [partition.send(page.format("Dim" if n == 5 else "Bright", 100 + n)) for n in range(40)]
    assert [single(event)["mood"][1] for event in events[5:]] == ["Dim"] + ["Bright"] * 34


def test_blocks_of_several_lines_are_rows_even_where_one_has_a_line_more():
    def body(number, count):
        blocks = "".join(
            f"<div><h3>{name}</h3>{'<p>Colour: red</p>' * (at == 1)}<p>Copies: {copies}</p><p>€{price}</p></div>"
            for at, (name, copies, price) in enumerate(sale(number, count).items)
        )
        return f"<h1>What you chose</h1>{blocks}<p>That is all that we have for you today.</p>"

    partition = Partition(slots=True)
    events = [partition.send(body(number, 1 + number % 4)) for number in range(12)]
    assert [len(rows(event)) for event in events[4:]] == [1, 2, 3, 4] * 2
    assert [slot.row for slot in events[-1].slots if slot.name == "copies"] == [0, 1, 2, 3]
    assert len({slot.id for event in events[4:] for slot in event.slots if slot.type == "amount"}) == 1


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("INV-2026-03-01 of 2026-03-01T10:00:00Z", ["INV-2026-03-01", "2026-03-01", "T10:00:00Z"]),
        ("Monday, 3 May 2026, 10:00-12:30", ["Monday, 3 May 2026", "10:00", "12:30"]),
        ("Lamp x2 on card XXXX1827", ["2", "1827"]),
        ("2x Lamp at 1.234,50 EUR", ["2", "1.234,50 EUR"]),
        ("9400 1000 0000 for ann@example.com", ["9400 1000 0000", "ann@example.com"]),
        ("注文番号A-1001です", ["A-1001"]),
    ],
)
def test_values_are_known_by_their_form(line, values):
    assert [line[unit.start : unit.end] for unit in units_of(line) if unit.kind not in ("word", MARK)] == values


@pytest.mark.parametrize("layout", [html, text])
def test_the_catalogue_points_at_each_slot_in_the_masked_sample(layout):
    partition, events = filled(layout, 30, k=5)
    entry = partition.entry(events[-1])
    assert {slot.id for slot in events[-1].slots} <= {slot.id for slot in entry.slots}
    listed = {slot.name: slot for slot in entry.slots}
    assert (entry.sample[listed["quantum"].line][:7], listed["quantum"].placeholder) == ("Quantum", 0)
    assert (listed["to"].line, listed["to"].placeholder) == (listed["things_travel_from"].line, 1)
    assert sum(slot.repeated for slot in entry.slots) == 3


def test_a_mail_is_shown_with_the_place_of_each_value():
    partition, _ = filled()
    partition.teach(html(sale(1)), {"total": sale(1).total})
    shape = partition.shape(html(sale(20)))
    event = partition.take(shape)
    marked = [(line.text, one) for line in marked_lines(partition.stage.context, shape, event) for one in line.values]
    assert [one.slot for _, one in marked if one.slot] == [slot.id for slot in event.slots]
    assert [line[one.start : one.end] for line, one in marked if one.field == "total"] == [f"€{sale(20).total}"]


def test_one_template_as_a_table(tmp_path):
    mails = [mail(html(sale(number)).replace("Eli Roth", "=Eli Roth"), number) for number in range(10)]
    box = write_mbox(tmp_path / "in.mbox", [*mails, mail("Something else", 0, sender="x@other.example")])
    state, sheet = ("--state", tmp_path / "state"), tmp_path / "t.csv"
    template = lines("classify", box, *state)[0]["template"]
    call("classify", box, *state, "--slots", "--template", template[-8:], "-o", sheet)
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    assert [(row["glyph"], row["quantum"]) for row in table] == [(sale(n).code, sale(n).total) for n in range(10)]
    assert table[2]["thing"].split("\n") == [name for name, _, _ in sale(2).items]
    assert not any(cell.startswith("=") for row in table for cell in row.values())
    assert len(lines("classify", box, *state, "--template", template)) == 10
    with pytest.raises(CannotRun, match="no mail has the template"):
        call("classify", box, *state, "--slots", "--template", "fedcba9876", "-o", sheet)


PIECES = ["Total", "Ann", ":", "#", "€5.00", "12", "A-1001", "3 May", "10:30", "x", "(", ")", "-", "İ", "a@b.example"]
PIECES += [" ", " ", "<br>", "<td>", "<tr>", "<table>", "<li>", "<p>", "注文", "{text}", "*"]


@settings(max_examples=40, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=20), min_size=3, max_size=6))
def test_any_mail_is_read_and_the_caches_change_no_answer(bodies):
    warm, cold = Partition(slots=True, k=1), Partition(slots=True, k=1)
    for pieces in bodies * 2:
        body = "<p>The lamps are packed by hand.</p>" * 9 + "".join(pieces) + "<p>Moon Lamps</p>"
        cold.restart()
        assert warm.send(body) == (event := cold.send(body))
        assert warm.entry(event) == cold.entry(event)
