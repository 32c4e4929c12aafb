"""`templates`, `recluster` and `forget`, as a user runs them."""

import shutil

import pytest

from mailstencil.models.errors import CannotRun
from mailstencil.schemas.catalogue import Entry
from mailstencil.streams.cli import template_views
from tests.support import call, lines, make_mail, records
from tests.templates.world import DELIVERED, receipt

MAILS = [
    *(make_mail(receipt(n), to=f"p{n}@example.com", subject=f"Order {n} placed") for n in range(4)),
    *(
        make_mail(receipt(n, DELIVERED, extra="<i>Bye</i>"), to=f"p{n}@example.com", subject="Delivered")
        for n in range(3)
    ),
    make_mail(receipt(9), sender="a@rare.example", to="p0@example.com"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    (folder / "mail").mkdir()
    for number, raw in enumerate(MAILS):
        (folder / f"mail/{number}.eml").write_bytes(raw)
    records("classify", folder / "mail", "--state", folder / "state", "--k", 3)
    return folder


def test_list_search_and_show(folder):
    state = ("--state", folder / "state")
    ordered, delivered = lines("templates", *state)
    assert (ordered["subject"], ordered["mails"], ordered["category"]) == ("Order * placed", 4, "purchase")
    assert lines("templates", *state, "COURIER", "shop.example") == [delivered]
    assert lines("templates", *state, "--show", delivered["template"][-8:]) == [delivered]
    assert lines("templates", *state, "--limit", 1, "--status", "active") == [ordered]
    assert lines("templates", *state, "--category", "travel") == []
    assert ordered in lines("templates", *state, "--category", "Purchase")
    assert "Choose from: event," in call("templates", *state, "--category", "travle", status=2).output
    for part, message in (("zz", "no template"), ("-", "2 templates")):
        with pytest.raises(CannotRun, match=message):
            call("templates", *state, "--show", part)


def test_the_source_must_be_clear(folder):
    assert "--state DIR, or --broker" in call("templates", status=2).output
    assert "not both" in call("templates", "--state", folder / "state", "--broker", "unused:1", status=2).output
    assert "not both" in call("recluster", folder / "mail", "--state", folder / "state", status=2).output
    assert len(lines("templates", "--state", folder / "state", env={"MAILSTENCIL_BROKER": "unused:1"})) == 2


def test_a_terminal_gets_mail_text_as_plain_text(capsys):
    entry = Entry(template="a-b", subject="[red]\x1b[2J *", sample=["[/x]\t{money}\x07"])
    template_views.list_all([entry], 1)
    template_views.show(entry)
    shown = capsys.readouterr().out
    assert shown.count("[red]") == 2
    assert "[/x]" in shown
    assert not {"\x1b", "\x07"} & set(shown)


def test_one_template_shows_its_rules(capsys):
    rules = {"rule": "receipts", "rule_success": 0.4, "rule_failing": True, "extraction": "learning"}
    template_views.show(Entry(template="a-b", **rules))
    shown = capsys.readouterr().out
    assert "receipts, failing (read 40% of the latest mails)" in shown
    assert "learning" in shown


def test_recluster_counts_alike_from_mail_and_from_state(folder):
    from_mail, from_state = lines("recluster", folder / "mail"), lines("recluster", "--state", folder / "state")
    assert [(row["distance"], row["sc"], row["psc"], row["incremental"]) for row in from_mail] == [
        (0, 3, 3, 3),
        *((distance, 2, 2, 2) for distance in range(1, 6)),
    ]
    assert from_state == [row | {"live": 2} for row in from_mail]
    assert [row["sc"] for row in lines("recluster", folder / "mail", "--relative")] == [3, 3, 3, 2, 2, 2]


def test_forget(folder, tmp_path):
    state = ("--state", shutil.copytree(folder / "state", tmp_path / "state"))
    call("forget", *state, status=2)
    [said] = lines("forget", *state, "--recipient", "P0+tag@example.com")
    assert (said["templates"], said["removed"]) == (3, 1)
    assert [entry["reach"] for entry in lines("templates", *state)] == [3, 2]
    assert lines("forget", *state, "--sender", "x@mail.Shop.example")[0]["removed"] == 2
    assert lines("templates", *state) == []
    assert not any(b"warehouse" in file.read_bytes() for file in state[1].iterdir())


def test_on_kafka(kafka):
    kafka.worker("--k", 3)
    kafka.send("raw", MAILS)
    kafka.events(len(MAILS))
    kafka.settle()
    assert {entry["subject"] for entry in lines("templates", *kafka.flags)} == {"Order * placed", "Delivered"}
    assert [row["sc"] for row in lines("recluster", *kafka.flags)] == [3, 2, 2, 2, 2, 2]
    lines("forget", *kafka.flags, "--sender", "shop.example", env=kafka.env)
    kafka.settle()
    assert lines("templates", *kafka.flags) == []
