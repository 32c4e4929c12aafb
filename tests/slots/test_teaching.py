"""`mailstencil teach`, and the same in Python and on Kafka."""

import pytest

from benchmarks.teaching import measure
from mailstencil.models.errors import BadInput, CannotRun
from mailstencil.schemas import Settings
from mailstencil.schemas.mail import DAY
from mailstencil.schemas.messages import Forget, Tick
from mailstencil.streams.api import Stencil
from tests.slots.receipts import CODE, SUM, Partition, html, mail, markup, redesigned, sale, text
from tests.support import SECRET, call, lines, needs_shared, run, write_mbox

ONE, OTHER = sale(1), sale(15, rebate="5.00")


@pytest.mark.parametrize("layout", [html, text])
@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("total", f"€{ONE.total}", OTHER.total),
        ("total", ONE.total, OTHER.total),
        ("order_ids", f"#{ONE.code.lower()}", [OTHER.code]),
        ("due_date", "2 March 2026", "2026-03-16"),
        ("sum", ONE.total, OTHER.total),
        ("sale", ONE.code, OTHER.code),
        ("day", "2026-03-02", "2026-03-16"),
        ("buyer", "bo berg", OTHER.name),
        ("origin", ONE.towns[0], OTHER.towns[0]),
        ("goal", ONE.towns[1], OTHER.towns[1]),
    ],
)
def test_one_mail_teaches_an_empty_state(layout, name, value, read):
    partition = Partition()
    partition.teach(layout(ONE), {name: value})
    event = partition.send(layout(OTHER))
    own = hasattr(event.fields, name)
    assert (getattr(event.fields, name) if own else event.fields.custom[name]) == read
    assert event.field_sources[name if own else "custom"] == "taught"


def test_a_lesson_serves_neighbouring_templates_but_no_other_sender_or_kind():
    partition = Partition()
    partition.teach(html(ONE), {"sum": ONE.total, "kind": "refund", "merchant": "Lunar Ltd"})
    events = [partition.send(layout(OTHER)) for layout in (html, text, redesigned)]
    assert len({event.template for event in events}) > 1
    assert {(event.fields.custom["sum"], event.fields.merchant) for event in events} == {(OTHER.total, "Lunar Ltd")}
    assert [event.kind for event in events[:2]] == ["refund"] * 2
    assert partition.send(html(OTHER), subject="Your parcel has shipped").kind != "refund"
    strangers = [
        partition.send(html(OTHER), sender="post@sun.example"),
        partition.send(f"Our spring sale starts today.\nAll week long!\n{SUM}: €3.00", subject="Spring is here"),
    ]
    assert [(event.fields.custom, event.fields.merchant == "Lunar Ltd") for event in strangers] == [({}, False)] * 2


def test_a_lesson_reads_nothing_where_its_value_is_missing():
    partition = Partition()
    partition.teach(html(ONE), {"sum": ONE.total})
    assert partition.send(html(OTHER, total=False)).fields.custom == {}


def test_a_lesson_outweighs_markup_and_an_earlier_lesson():
    partition = Partition()
    partition.teach(html(sale(2)), {"total": sale(2).total, "direction": "out"})
    partition.teach(html(ONE), {"total": "3.05", "direction": "in"})
    event = partition.send(html(OTHER, markup(OTHER.code, OTHER.total)))
    assert (event.fields.total, event.fields.currency, event.fields.direction) == ("17.05", "EUR", "in")


def test_a_merchant_is_the_payee_of_each_notice_or_else_the_taught_name():
    partition, notice = Partition(), "Card notice\n\nWe saw €{} go through at {} just now.\nNot you? Call us."
    partition.teach(notice.format("4.20", "Corner Bakery"), {"merchant": "Corner Bakery"}, subject="Card")
    assert partition.send(notice.format("9.00", "Fix 24 & Co"), subject="Card").fields.merchant == "Fix 24 & Co"
    partition.teach(html(ONE), {"merchant": "Crater Row"})
    assert partition.send(html(OTHER)).fields.merchant == "Crater Row"
    assert b"Crater" not in b"".join(partition.store.values())


def test_a_normalised_date_teaches_the_order_of_day_and_month():
    partition, notice = Partition(), "Works ahead\n\nFrom: {} 22:00\nUntil: {} 23:30\nSorry for the noise."
    body = notice.format("03/04/2026", "05/04/2026")
    partition.teach(body, {"start": "2026-04-03T22:00", "window": "05/04/2026 23:30"})
    assert partition.send(notice.format("01/02/2026", "13/02/2026")).fields.custom == {
        "start": "2026-02-01T22:00:00",
        "window": "2026-02-13T23:30:00",
    }


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"total": "1.23"}, rf"(?s)not in this mail. Its amounts are:.*{SUM} \| \[€{ONE.total}\]"),
        ({"sale": "S-1"}, rf"(?s)Its identifiers are:.*{CODE}: \[{ONE.code}\]"),
        ({"buyer": "Bo Borg, thank you"}, "(?s)nearest lines are:.*Bo Berg"),
        ({"sale": ONE.code[:-1]}, "not in this mail"),
        ({"kind": "gift"}, "one of order, shipment"),
        ({"items": "Wick"}, "several parts"),
        ({"a b": "Wick"}, "a field's name"),
        ({"total": " "}, "no value"),
        ({"total@2": ONE.total}, "stands in 1 of"),
    ],
)
def test_what_cannot_be_taught_gets_a_message_with_what_was_found(values, message):
    with pytest.raises(BadInput, match=message):
        Partition().teach(html(ONE), values)


def test_an_ambiguous_value_is_refused_unless_its_name_or_number_decides():
    partition, body = Partition(), "Your lamp\n\nWick: €{}\nOil: €{}\nOrder total: €9.00\nBurn well."
    with pytest.raises(BadInput, match=r"(?s)ambiguous.*@1 Wick: \[€4.50\].*@2 Oil: \[€4.50\]"):
        partition.teach(body.format("4.50", "4.50"), {"fuel": "4.50"})
    taught = partition.teach(body.format("4.50", "4.50"), {"fuel@2": "4.50", "wick_price": "4.50"})
    assert taught[1].others == ["@2 Oil: [€4.50]"]
    assert partition.send(body.format("1.00", "8.00")).fields.custom == {"fuel": "8.00", "wick_price": "1.00"}


def test_a_lesson_outlasts_its_senders_templates_until_the_sender_is_forgotten():
    partition = Partition()
    partition.teach(html(ONE), {"sum": ONE.total})
    template = partition.send(html(OTHER)).template
    partition.take(Tick(time=100 * DAY))
    assert not any(template in key for key in partition.store)
    assert partition.send(html(OTHER)).fields.custom
    partition.take(Forget(domain=partition.domain))
    assert not partition.send(html(OTHER)).fields.custom


def test_the_command(tmp_path):
    box = write_mbox(tmp_path / "in.mbox", [mail(html(sale(number)), number) for number in range(12)])
    state = ("--state", tmp_path / "state")
    told = call("teach", f"{box}#2", f"sale={ONE.code}", f"total={ONE.total}", *state, "--k", 1).stderr
    assert f"{CODE}: [{ONE.code}]" in told
    events = lines("classify", box, *state, "--k", 1, "--slots")
    assert [event["fields"]["custom"]["sale"] for event in events] == [sale(number).code for number in range(12)]
    template, slots = events[-1]["template"], {slot["name"]: slot["id"] for slot in events[-1]["slots"]}
    call("teach", "--template", template[-8:], f"things={slots['thing']}", *state)
    (tmp_path / "l.jsonl").write_text(f'{{"template": "{template}", "slot": "{slots["cartage"]}", "field": "tax"}}')
    call("label", "--file", tmp_path / "l.jsonl", *state)
    [entry] = lines("templates", *state)
    bound = {slot["name"]: slot["field"] for slot in entry["slots"] if slot["field"]}
    taught = {"glyph": "sale", "quantum": "total", "thing": "things", "cartage": "tax"}
    assert taught.items() <= bound.items()
    listed = {lesson["field"]: lesson for lesson in lines("teach", "--list", *state)}
    assert (listed.keys(), listed["sale"]["domain"]) == (set(taught.values()), "moon.example")
    call("teach", "--remove", listed["sale"]["id"], *state)
    fields = lines("classify", box, *state, "--k", 1)[2]["fields"]
    assert (fields["custom"], fields["tax"]) == ({"things": [name for name, _, _ in sale(2).items]}, "4.05")
    for words, message in (
        (("--remove", listed["sale"]["id"]), "no lesson"),
        (("--template", template, "total=nothing"), "does not have"),
        (("--template", template, f"due_date={slots['quantum']}"), "cannot fill"),
        (("--template", template, "--accept-loss", "flights"), "not expected"),
        ((box, "a=1"), "must hold one mail"),
        ((f"{box}#1", "a=1", "--k", 7), "--k 1"),
    ):
        with pytest.raises((BadInput, CannotRun), match=message):
            call("teach", *words, *state)
    assert "is not in this mail" in run("teach", f"{box}#1", "kind=bill", "total=1.23", *state, status=2).stderr
    assert len(lines("teach", "--list", *state)) == 3


def test_in_python():
    with Stencil(settings=Settings(slots=True)) as stencil:
        [lesson] = stencil.teach(mail(html(ONE), 0), sale=ONE.code)
        event = [stencil.classify(mail(html(sale(number)), number)) for number in range(4)][-1]
        assert event.fields.custom == {"sale": sale(3).code}
        stencil.teach_slot(event.template, next(slot.id for slot in event.slots if slot.name == "quantum"), "total")
        stencil.remove_lesson(lesson)
        assert [one.field for one in stencil.lessons()] == ["total"]
        fields = stencil.classify(mail(html(OTHER), 9)).fields
        assert (fields.custom, fields.total) == ({}, OTHER.total)


def test_on_kafka(kafka, tmp_path, monkeypatch):
    monkeypatch.setenv("MAILSTENCIL_SECRET", SECRET)
    kafka.worker("--k", 2, "--slots")
    (tmp_path / "one.eml").write_bytes(mail(html(ONE), 0))
    call("teach", tmp_path / "one.eml", f"sale={ONE.code}", *kafka.flags)
    kafka.send("raw", [(mail(html(sale(number)), number), {"key": "one"}) for number in range(5)])
    events = kafka.events(5)
    assert {event["fields"]["custom"]["sale"] for event in events} == {sale(number).code for number in range(5)}
    slot = next(slot["id"] for slot in events[-1]["slots"] if slot["name"] == "quantum")
    kafka.send("labels", [{"template": events[-1]["template"], "slot": slot, "field": "total"}])
    kafka.settle("labels", "shapes")
    listed = {lesson["field"]: lesson["id"] for lesson in lines("teach", "--list", *kafka.flags)}
    assert listed.keys() == {"sale", "total"}
    call("teach", "--remove", listed["sale"], *kafka.flags)
    kafka.send("raw", [(mail(html(OTHER), 9), {"key": "one"})])
    event = kafka.events(6)[-1]
    assert (event["fields"]["total"], event["fields"].get("custom")) == (OTHER.total, None)


@needs_shared
def test_one_real_mail_teaches_the_others_of_its_template():
    counts, _ = measure()
    shares = {what: count["right"] / count["tried"] for what, count in counts.items()}
    assert min(shares[what] for what in ("order number", "total", "ticket number", "window's start")) >= 0.9
    assert shares["window's end"] >= 0.8
