"""What a template learns from the ranker's votes."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mailstencil.models.fields import bindings, lines
from mailstencil.models.fields.export import Captioned, captioned_fields, places
from mailstencil.models.fields.page import Page
from mailstencil.models.fields.reading import read_fields
from mailstencil.schemas.mail import Mail
from mailstencil.streams.demo import generate
from mailstencil.streams.demo.contents import annotated
from tests.support import labelled_mail, make_mail, needs_shared


def receipt(number, items=("Lamp",), extra="", total="Total", order="Order number"):
    rows = "".join(f"<tr><td>{name}</td><td>1</td><td>£{number}.00</td></tr>" for name in items)
    return (
        f"<h1>Thank you for shopping at the Moon</h1><p>We are packing your things with care.</p>{extra}<table>"
        f"<tr><td>{order}</td><td>M-{number}</td></tr></table><table><tr><th>Item</th><th>Qty</th><th>Price</th></tr>"
        f"{rows}</table><table><tr><td>{total}</td><td>£{number * len(items)}.00</td></tr></table><p>Moon Lamps</p>"
    )


def teach(desk, count=30, **more):
    return [desk.send(receipt(1000 + number, **more)) for number in range(count)]


def test_a_rule_is_learned_and_survives_a_restart_a_promotion_and_a_longer_list(desk):
    events = teach(desk)
    assert [event.field_sources["total"] for event in events[:4]] == ["text", "text", "learned", "learned"]
    desk.restart()
    event = desk.send(receipt(2000, ("Lamp", "Shade", "Bulb"), "<p>Next time, save £5.00 with code MOON5</p>"))
    assert event.template == events[0].template
    assert (event.fields.order_ids, event.fields.total, len(event.fields.items)) == (["M-2000"], "6000.00", 3)
    assert [event.field_sources[name] for name in ("total", "items", "coupon_codes")] == ["learned", "learned", "text"]
    entry = desk.entries[event.template]
    assert (entry.extraction, entry.extraction_success) == ("learned", 1.0)
    assert {"order_ids", "total", "items", "coupon_codes"} <= set(entry.fields)


def test_a_label_that_is_new_to_the_rule_is_not_lost(desk):
    teach(desk)
    first, second = (desk.send(receipt(7000, extra="<p>Tracking number: 12345678</p>")) for _ in range(2))
    assert first.fields.tracking_numbers == second.fields.tracking_numbers == ["12345678"]
    assert (first.field_sources["total"], first.field_sources["tracking_numbers"]) == ("learned", "text")


def test_a_list_of_items_that_earlier_mails_lacked_is_not_lost(desk):
    page = "<h1>Thank you for shopping</h1><p>Order number: 1001</p><p>We are packing it with care.</p><p>{}</p>"
    template = [desk.send(page.format("Moon Lamps")) for _ in range(12)][-1].template
    event = desk.send(page.format("2 x Lamp £8.00"))
    assert (event.template, [item.name for item in event.fields.items]) == (template, ["Lamp"])


def test_a_rule_knows_a_code_of_letters_by_its_place(desk):
    page = "<h1>Thank you</h1><p>Your order {} is being packed.</p><p>Moon Lamps</p>"
    for number in range(10):
        desk.send(page.format(f"KQ{number}ZT"))
    assert desk.send(page.format("KQXZT")).fields.order_ids == ["KQXZT"]
    assert desk.send(page.format("KQAZE")).fields.order_ids == ["KQAZE"]


@pytest.mark.parametrize(("telling", "due"), [("25/03/2026", "2026-06-05"), ("03/25/2026", "2026-05-06")])
def test_the_order_of_day_and_month_is_learned(desk, telling, due):
    page = "<h1>Your bill</h1><p>Amount due: $9.00</p><p>Due date: {}</p>"
    assert desk.send(page.format("05/06/2026"), "service").fields.due_date is None
    desk.send(page.format(telling))
    assert desk.send(page.format("05/06/2026")).fields.due_date == due


def test_the_junk_filter_is_asked_for_a_template_not_for_each_mail(desk, monkeypatch):
    asked = []
    monkeypatch.setattr(bindings, "is_junk", lambda cells: asked.append(cells) or False)
    assert all(event.fields.items for event in teach(desk, 40))
    assert asked[0] == ["Lamp", "1", "£1000.00"]
    assert len(asked) <= bindings.ROW_VOTES


def test_rows_built_like_junk_are_dropped_whatever_they_say(desk, monkeypatch):
    monkeypatch.setattr(bindings, "is_junk", lambda cells: cells[0] == "Join our club")
    advert = "<tr><td><div><p>{}</p></div></td><td>1</td><td>£2.00</td></tr></table><table>"
    page = receipt(1000).replace("</table><table><tr><td>Total", advert + "<tr><td>Total")
    events = [desk.send(page.format(words)) for words in ["Join our club"] * 12 + ["Lamp oil"]]
    assert [[item.name for item in event.fields.items] for event in events] == [["Lamp"]] * 13


def test_export(desk):
    entry = desk.entries[teach(desk)[0].template]
    captioned = [Captioned("order_ids", "order number", 1), Captioned("total", "total", 1)]
    assert captioned_fields(desk.stage.context.state, entry) == captioned
    shape = desk.logic.read(Mail(raw=make_mail(receipt(1234)), origin="", time=0))
    found = {place.field: shape.leaves[place.leaf] for place in places(shape)}
    assert (found["order_ids"], found["total"], found["items.name"]) == ("M-1234", "£1234.00", "Lamp")


@pytest.mark.parametrize("k", [1, 25])
def test_learned_rules_read_the_generated_stream(new_desk, k):
    desk, learned, right = new_desk(k), 0, 0
    for mail in generate(600, seed=k):
        desk.category, desk.offer = mail.category, mail.offer
        event = desk.take(mail.raw)
        learned += "learned" in event.field_sources.values()
        right += (annotated(event.fields), event.kind) == (mail.fields, mail.kind)
    assert learned > 300
    assert right >= 0.98 * 600


@needs_shared
def test_learning_loses_nothing_that_a_single_real_mail_yields(new_desk):
    desk, compared = new_desk(1), 0
    for row in labelled_mail():
        if row["category"] in ("purchase", "finance", "travel"):
            desk.category, raw = row["category"], row["file"].read_bytes()
            shape = desk.logic.read(Mail(raw=raw, origin="", time=0))
            alone = read_fields(Page(shape), desk.category).fields
            for event in [desk.take(raw) for _ in range(3)]:
                for name in ("order_ids", "confirmation_codes", "tracking_numbers", "total", "flights"):
                    if getattr(alone, name) and event.field_sources[name] != "markup":
                        compared += event.field_sources[name] == "learned"
                        assert getattr(event.fields, name) == getattr(alone, name), row["path"]
    assert compared > 100


PIECES = ["Total", "order no", "code", "$", "€", "12", "99", ".", ":", "1,000.00", "A-1001", "LH123", "flight", "(FRA)"]
PIECES += ["3 May", "10:30", "Item", "Qty", "2 x Mug", "due", "check-in", "é", "İ", "%s", "a@b.example", "booking", "#"]
PIECES += [
    " ",
    " ",
    "<br>",
    "<b>",
    "</b>",
    "<td>",
    "<tr>",
    "<table>",
    "payment received",
    "tracking number",
    "31/31/00",
]


@settings(max_examples=150, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(PIECES), max_size=25),
    st.sampled_from(["purchase", "finance", "travel", "event", "other"]),
    st.sampled_from([("12", "7"), ("Total", "Tax"), ("99", "x"), ("é", "code")]),
)
def test_any_mail_is_read_and_the_caches_change_no_answer(desk, pieces, category, swap):
    body = "<p>Fixed</p>" * 12 + "".join(pieces)
    desk.send(body.replace(*swap), category)
    shape = desk.logic.read(Mail(raw=make_mail(body), origin="", time=0))
    warm = Page(shape)
    lines._frame.cache_clear()
    cold = Page(shape)
    assert (warm.lines, warm.cues) == (cold.lines, cold.cues)
    assert read_fields(warm, category) == read_fields(cold, category)
