"""Templates learn from markup, rules and the ranker which slot holds which field, and say when one is lost."""

from zlib import crc32

import pytest
from msgspec import msgpack

from mailstencil.models.facet import template_key
from mailstencil.models.fields import bindings
from mailstencil.models.fields.export import captioned_fields
from mailstencil.models.fields.extractor import Extractor
from mailstencil.models.fields.inheritance import RULE
from mailstencil.schemas import FieldLabel, Rejected
from mailstencil.schemas.extraction import LearnedRule
from mailstencil.schemas.messages import FieldLabelled
from tests.slots.receipts import CODE, SUM, Partition, html, mail, markup, redesigned, sale
from tests.support import lines, write_mbox


def marked(partition, numbers):
    events = [partition.send(html(sale(n), markup(sale(n).code, sale(n).total))) for n in numbers]
    return events and events[-1]


def is_read(event, one):
    return (event.fields.order_ids, event.fields.total) == ([one.code], one.total)


def share_read(partition, layout=html, **headers):
    sales = [sale(n, items=8 if n == 110 else None, rebate="5.00" if n % 3 == 0 else None) for n in range(100, 120)]
    return sum(is_read(partition.send(layout(one), **headers), one) for one in sales) / len(sales)


@pytest.mark.parametrize("k", [1, 25, 1000])
def test_receipts_without_markup_are_read_once_some_with_it_have_passed(k):
    partition = Partition(k=k)
    marked(partition, range(60))
    partition.restart()
    assert share_read(partition) == 1
    event = partition.send(html(sale(7)))
    assert (event.field_sources["total"], event.fields.currency, event.kind) == ("learned", "EUR", "order")


def test_with_bindings_switched_off_they_are_not(monkeypatch):
    monkeypatch.setattr(bindings, "bind", lambda *_: None)
    partition = Partition()
    marked(partition, range(60))
    assert share_read(partition) == 0


def test_markup_that_starts_late_is_learned_from():
    partition = Partition()
    for number in range(100):
        partition.send(html(sale(number)))
    last = marked(partition, range(10))
    assert share_read(partition) == 1
    assert {(slot.name, slot.field) for slot in partition.entry(last).slots if slot.field} >= {
        ("glyph", "order_ids"),
        ("quantum", "total"),
    }


@pytest.mark.parametrize("place", [0, 1, 4, 30, 59])
def test_one_mail_with_forged_markup_rebinds_nothing(place):
    partition, one = Partition(), sale(500)
    marked(partition, range(place))
    partition.send(html(one, markup("7946", f"{one.day + 1}.05")))
    marked(partition, range(place, 59))
    assert share_read(partition) == 1


def test_one_mail_with_forged_markup_does_not_outweigh_the_ranker():
    def plain(one, more=""):
        return html(one, more).replace(SUM, "Order total").replace(CODE, "Order number")

    partition, one = Partition(), sale(500)
    for number in range(12):
        partition.send(plain(one, markup(one.code, f"{one.day + 1}.05")) if number in (1, 10) else plain(sale(number)))
    assert share_read(partition, plain) == 1


def test_an_amount_that_used_to_equal_the_total_is_not_taken_for_it():
    def body(one, cartage, more=""):
        return html(one, more).replace(f"€{one.day + 1}.05", f"€{cartage}")

    partition = Partition()
    for one in map(sale, range(20)):
        partition.send(body(one, one.total, markup(one.code, one.total)))
    assert share_read(partition) == 1


def test_a_rule_binds_slots_which_serve_where_it_fails(tmp_path):
    rule = tmp_path / "moon.toml"
    rule.write_text(
        'schema = 1\nname = "moon"\ndomain = "moon.example"\n[fields.order_ids]\nxpath = "//p/b"\n'
        f"[fields.total]\nxpath = \"//td[. = '{SUM}']/following-sibling::td\"\n"
    )
    bodies = [*(html(sale(number)) for number in range(10)), redesigned(sale(10))]
    box = write_mbox(tmp_path / "in.mbox", [mail(body, number) for number, body in enumerate(bodies)])
    events = lines("classify", box, "--rules", rule)
    assert [event["field_sources"]["total"] for event in events[-2:]] == ["rule", "learned"]
    assert (events[-1]["fields"]["total"], events[-1]["fields"]["order_ids"]) == (sale(10).total, [sale(10).code])


@pytest.mark.parametrize("subject", ["From the Moon", "What you bought"])
def test_slots_and_bindings_carry_to_a_redesign(subject):
    partition = Partition(slots=True)
    before = marked(partition, range(20))
    after = partition.send(redesigned(sale(30)), subject=subject)
    assert after.template != before.template
    assert is_read(after, sale(30))
    assert share_read(partition, redesigned, subject=subject) == 1
    ids = [{one.name: one.id for one in event.slots if one.name in ("glyph", "quantum")} for event in (before, after)]
    assert ids[0] == ids[1]


def test_another_sender_learns_nothing_from_them():
    partition = Partition()
    marked(partition, range(20))
    assert share_read(partition, sender="post@sun.example") == 0


@pytest.mark.parametrize("change", [Extractor.merge, Extractor.split])
def test_slots_and_bindings_follow_merges_and_splits(change):
    partition = Partition(slots=True)
    other = f"A word on your lamp\n\n{CODE}: {{0.code}}\n{SUM}: €{{0.total}}\n"
    headers = {"sender": "Depot <depot@moon.example>", "subject": "News"}
    target = [partition.send(other.format(sale(number)), **headers) for number in range(3)][-1]
    source = marked(partition, range(20))
    assert share_read(partition, other.format, **headers) == 0
    change(Extractor(partition.stage.context), source.template, target.template)
    assert share_read(partition, other.format, **headers) == 1
    assert [one.id for one in partition.send(other.format(sale(9)), **headers).slots] == [
        one.id for one in target.slots
    ]


@pytest.mark.parametrize("part", ["items", "trips", "links"])
def test_a_merged_template_goes_on_reading_what_only_the_other_had(part):
    context = Partition().stage.context
    context.state.put(template_key("d-source", RULE), LearnedRule(**{part: True}))
    Extractor(context).merge("d-source", "d-target")
    assert getattr(context.state.get(template_key("d-target", RULE), LearnedRule), part)


def test_a_lost_field_stays_visible_until_it_is_found_again_or_the_loss_is_accepted():
    partition = Partition(k=3)
    event = marked(partition, range(30))

    def after(count, total):
        for number in range(count):
            partition.send(html(sale(number), total=total))
        entry = partition.entry(event)
        return entry.extraction, entry.lost_fields, entry.extraction_success

    assert after(0, True) == ("learned", [], 1.0)
    assert after(3, False)[:2] == ("learned", [])
    assert after(200, False) == ("failing", ["total"], 0.0)
    assert after(32, True) == ("learned", [], 1.0)
    assert after(16, False) == ("failing", ["total"], 0.5)
    accepted = FieldLabelled(label=FieldLabel(template=event.template, field="total", lost=True))
    assert partition.take(accepted) is None
    assert after(20, False) == ("learned", [], 1.0)
    assert isinstance(partition.take(accepted), Rejected)


def test_another_amount_does_not_stand_in_for_a_lost_total():
    def body(one, total):
        return html(one, total=total).replace(SUM, "Total").replace("Cartage", "Amount")

    partition = Partition(k=3)
    events = [partition.send(body(sale(number), number < 20), subject="Your order") for number in range(60)]
    assert [event.fields.total for event in events[19:]] == [sale(19).total] + [None] * 40
    assert partition.entry(events[-1]).lost_fields == ["total"]


@pytest.mark.parametrize(
    "layout",
    [
        "<p>{0.name}</p><h2>{0.total} €</h2><p>{0.code}</p><p>{0.towns[0]}</p>",
        "<table><tr><th>Glyph<th>Who<th>Quantum<tr><td>{0.code}<td>{0.name}<td>{0.total}</table>",
        "<p>Dear {0.name}, we noted {0.code} for you and took €{0.total} from your purse.</p>",
    ],
    ids=["no label", "column heads", "prose"],
)
def test_markup_binds_a_slot_wherever_it_stands(layout):
    def body(one, more=""):
        return f"<head>{more}</head><h1>Thanks for coming by the shop</h1>{layout.format(one)}<p>See you soon.</p>"

    partition = Partition()
    for one in map(sale, range(10)):
        partition.send(body(one, markup(one.code, one.total)))
    assert share_read(partition, body) == 1


def test_a_rule_that_release_0_1_0_stored_opens_and_keeps_what_it_knew():
    partition = Partition(k=1)
    event = partition.send(html(sale(0)))
    total = 2 * crc32(b"total") + 1
    stored = {"offsets": {total: 1}, "anchors": {"total": total}, "links": True, "day_first": False, "studied": 40}
    stored |= {"category": "purchase", "fields": ["total"], "expected": ["total"], "attempts": 90, "latest": 1}
    partition.store[template_key(event.template, "fields")] = msgpack.encode(stored | {"failing": False})
    partition.restart()
    entry = partition.entry(event)
    assert (entry.extraction, entry.extraction_success, entry.fields) == ("learned", 0.969, ["total"])
    assert captioned_fields(partition.stage.context.state, entry) == [("total", "total", 1)]
    later = html(sale(1), total=False, extra="<p>Due date: 04/05/2026</p>")
    assert [partition.send(later).fields.due_date for _ in range(10)] == ["2026-04-05"] * 10
    assert partition.entry(event).lost_fields == ["total"]
