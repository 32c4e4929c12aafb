"""Generated streams in which a word or two decides the template, or in which many words decide nothing."""

import random

import pytest

from mailstencil.models.facet import template_key
from mailstencil.schemas.templates import Pattern, Profile
from tests.templates.world import FOOTER, NAMES, PRODUCTS, World, prose, receipt, templates

SMALL_PRINT = f"<p>{prose(7, 60)}</p>{FOOTER}"
SHOPS = ["Alder Goods", "Birch Pottery", "Cedar Tea", "Dune Prints"]


def grouped(world, kinds, mail, count=60):
    """Send `mail(kind, number)` in a random order, and return each kind's templates."""
    found = {kind: set() for kind in kinds}
    for number, kind in enumerate(random.Random(0).choices(kinds, k=count)):
        found[kind].add(world.send(*mail(kind, number)).template)
    return list(found.values())


def one_each(groups):
    return all(len(group) == 1 for group in groups) and len(set.union(*groups)) == len(groups)


def payment(wording, number):
    subject, says = (text.format(name=NAMES[number % 12], amount=f"${number + 5}.00") for text in wording)
    return f"<h1>Wallet</h1><p>{says}</p><p>Reference</p><p>{number}</p>{SMALL_PRINT}", subject


IN_AND_OUT = [("{name} paid you {amount}", "{amount}"), ("You paid {name} {amount}", "{amount}")]


@pytest.mark.parametrize(
    "kinds",
    [
        IN_AND_OUT,
        [("Your payment of {amount} is pending", "{name}"), ("Your payment of {amount} is paid", "{name}")],
        [("Invoice update", "Status: pending, {amount}"), ("Invoice update", "Status: paid, {amount}")],
        [("Alert", "{amount} was debited by {name} today"), ("Alert", "{amount} was credited by {name} today")],
        [("", "Money in: {amount} {name}"), ("", "Money out: {amount} {name}")],
        [("Aviso", "Recibiste {amount} hoy, {name}"), ("Aviso", "Enviaste {amount} hoy, {name}")],
        [("通知", "转入{amount}，{name}"), ("通知", "转出{amount}，{name}")],
    ],
)
def test_each_state_of_a_payment_is_a_template(kinds):
    assert one_each(grouped(World(), kinds, payment))


def test_a_stored_template_that_holds_both_directions_keeps_its_mail():
    world = World()
    [template] = templates(world.send(*payment(IN_AND_OUT[0], number)) for number in range(12))
    profile = world.state.edit(template_key(template, "profile"), Profile)
    profile.sets = {name: bag for name, bag in profile.sets.items() if name not in ("payment", "name", "brand")}
    world.state.edit(template_key(template, "pattern"), Pattern).payments = []
    assert grouped(world, IN_AND_OUT, payment, 12) == [{template}, {template}]


def test_shops_that_use_a_platforms_wording_differ_by_name():
    def order(shop, number):
        return receipt(number, extra=SMALL_PRINT), f"Order #{1000 + number} confirmed", f"{shop} <a@platform.example>"

    assert one_each(grouped(World(), SHOPS, order))


def test_shops_without_a_senders_name_differ_by_their_masthead():
    def order(shop, number):
        logo = f"<a href='https://{shop.replace(' ', '-').lower()}.example/'>{shop}</a>"
        return logo + receipt(number, extra=SMALL_PRINT), f"Order #{1000 + number} confirmed", "a@platform.example"

    assert one_each(grouped(World(), SHOPS, order))


def test_a_shop_whose_name_gains_a_word_is_the_same_shop():
    world = World()
    senders = [f"{name} <a@shop.example>" for name in ("Alder", "Alder Orders")]
    assert len(templates(world.send(receipt(n), f"Order {n}", senders[n % 2]) for n in range(6))) == 1


def test_a_payer_in_the_senders_name_is_a_value():
    world = World()
    senders = [f"{name} via Wallet <a@wallet.example>" for name in NAMES]
    assert len(templates(world.send(*payment(IN_AND_OUT[0], n), senders[n]) for n in range(12))) == 1


def test_receipts_whose_subject_is_mostly_a_title_are_one():
    def order(_, number):
        title = prose(number, 3)
        return receipt(number, extra=f"<p>{title}</p><p>{PRODUCTS[number % 7]}</p>"), f"Receipt: {title}"

    assert one_each(grouped(World(), ["receipt"], order, 20))


def short_issue(sender, number):
    body = f"<h1>News</h1><p>{prose(number, 25)}</p>{FOOTER}<a>Unsubscribe</a>"
    return body, prose(100 + number, 4), f"{sender} <news@paper.example>"


def test_short_issues_without_list_headers_are_one_and_a_sister_is_another():
    assert one_each(grouped(World(), ["Garden Post", "Motor Post"], short_issue, 20))


def test_the_editions_of_a_newsletter_are_one():
    editions = [f"The Evening Post {town}" for town in ("Leeds", "York", "Hull")]
    assert len(set.union(*grouped(World(), editions, short_issue, 12))) == 1
