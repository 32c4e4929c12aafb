"""`forget` takes a sender or a recipient as people paste them, and refuses what names nobody."""

import pytest

from mailstencil.models.errors import CannotRun
from mailstencil.streams.jobs.forget import sender_domain
from tests.support import lines, make_mail


@pytest.mark.parametrize(
    "typed",
    [
        "shop.example",
        " Mail.Shop.Example. ",
        "o@shop.example",
        "@shop.example",
        "*.shop.example",
        "<o@shop.example>",
        "'o@shop.example',",
        "Shop <o@shop.example>",
        "Shop, Inc. <o@shop.example>",
        '"a@other.example" <o@shop.example>',
        "o@shop.example (Shop)",
        "From: Shop <o@shop.example>",
        "mailto:o@shop.example?subject=a@other.example",
        "https://www.shop.example/orders?from=a@other.example#top",
        "<https://shop.example>",
        "http://user@shop.example:8080",
        "shop.example/orders",
        "shop.example/@other.example",
    ],
)
def test_a_sender_is_its_domain(typed):
    assert sender_domain(typed) == "shop.example"


@pytest.mark.parametrize(
    "typed",
    ["Shop", "Shop Inc.", "a.example b.example", "a.example,b.example", "a@a.example, b@b.example", "https://", "o@"],
)
def test_what_names_no_one_domain_is_refused(typed):
    with pytest.raises(CannotRun, match="names no one domain"):
        sender_domain(typed)


@pytest.mark.parametrize(
    "flags",
    [
        ["--sender", "Shop <o@shop.example>"],
        ["--sender", "https://shop.example/"],
        ["--recipient", "A <ann@example.com>"],
    ],
)
def test_the_templates_go(tmp_path, flags):
    (tmp_path / "a.eml").write_bytes(make_mail("<p>Your order has shipped</p>"))
    state = ["--state", tmp_path / "state"]
    lines("classify", tmp_path / "a.eml", "--k", 1, "--jobs", 1, *state)
    assert lines("forget", *state, *flags)[0]["removed"] == 1
    assert lines("templates", *state) == []
