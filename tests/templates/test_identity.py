"""Which mails are of one template."""

import random
from collections import Counter

import pytest
from msgspec import structs

from mailstencil.models.mail.reader import Reader
from mailstencil.models.templates.records import resolve
from mailstencil.schemas.mail import Mail
from mailstencil.streams.demo import generate
from tests.support import labelled_mail, needs_shared
from tests.templates.world import DELIVERED, FOOTER, NAMES, ORDERED, PRODUCTS, START, World, prose, receipt, templates


def b_cubed(pairs):
    both, true, found = Counter(pairs), Counter(t for t, _ in pairs), Counter(f for _, f in pairs)
    precision = sum(n * n / found[f] for (_, f), n in both.items()) / len(pairs)
    recall = sum(n * n / true[t] for (t, _), n in both.items()) / len(pairs)
    return 2 * precision * recall / (precision + recall), precision


@pytest.mark.parametrize(
    ("subjects", "bodies"),
    [
        (("Thanks for shopping", "It is at your door"), (ORDERED, DELIVERED)),
        (("Ordered: Desk Lamp", "Delivered: Desk Lamp"), (ORDERED, ORDERED)),
        (("Your Order Has Shipped", "Your Order Has Arrived"), (ORDERED, ORDERED)),
        (("Your password was changed", "Your address was changed"), (ORDERED, DELIVERED)),
    ],
)
def test_two_notices_in_one_layout_are_two_templates(subjects, bodies):
    world = World()
    events = [world.send(receipt(number, bodies[number % 2]), subjects[number % 2]) for number in range(12)]
    assert len({event.x_cluster for event in events}) == 1
    assert len(templates(events[::2])) == len(templates(events[1::2])) == 1
    assert len(templates(events)) == 2


@pytest.mark.parametrize("clause", ["has shipped", "is on its way"])
@pytest.mark.parametrize("first", [0, 20])
def test_a_subject_that_says_more_is_not_caught_by_the_shorter_pattern(clause, first):
    world = World()
    ordered = world.receipts(range(first + 1))
    shipped = [world.send(receipt(n, DELIVERED), f"Your order A-{n} {clause}") for n in range(3)]
    assert len(templates(ordered + world.receipts([50]))) == len(templates(shipped)) == 1
    assert templates(ordered) != templates(shipped)


def test_a_pattern_with_a_slot_does_not_catch_a_new_stage():
    world = World()
    ordered = [world.send(receipt(n), f"Your order of {PRODUCTS[n % 7]}") for n in range(20)]
    cancelled = world.send(receipt(1, prose(1, 12)), "Your order of Desk Lamp was cancelled")
    assert len(templates(ordered)) == 1
    assert cancelled.template not in templates(ordered)


@pytest.mark.parametrize("subject", ["New jobs for you", "{} and other new jobs", "{}"])
def test_digests_made_of_titles_are_one(subject):
    world = World()
    events = []
    for number in range(4):
        titles = [prose(number * 50 + row, 4).title() for row in range(10)]
        rows = "".join(f"<li>{title}</li>" for title in titles)
        events.append(world.send(f"<p>We found these for you today.</p>{rows}{FOOTER}", subject.format(titles[0])))
    assert len(templates(events)) == 1


def test_short_issues_of_a_list_without_a_name_are_one():
    world = World()
    listed = "List-Unsubscribe: <mailto:off@paper.example>\n"
    bodies = [f"<p>{prose(n, 45)}</p>{FOOTER}" for n in range(3)]
    events = [world.send(body, f"The Weekly {n}", "news@paper.example", head=listed) for n, body in enumerate(bodies)]
    assert len(templates(events)) == 1


def test_a_tag_in_a_nameless_address_is_not_another_sender():
    world = World()
    events = [world.send(issue(3 * n), "The Weekly", f"news+{prose(n, 1)}@paper.example") for n in range(3)]
    assert len(templates(events)) == 1


def test_receipts_of_any_length_with_or_without_a_promotion_are_one():
    world = World()
    promotion = f"<div><h2>Just for you</h2><ul><li>{prose(1, 25)}</li></ul><a><i>See more</i></a></div>"
    shapes = [(1, ""), (9, promotion), (3, ""), (1, promotion), (9, "")]
    events = [world.send(receipt(n, items=items, extra=extra), f"Order {n}") for n, (items, extra) in enumerate(shapes)]
    assert len({event.m_cluster for event in events}) == 2
    assert len(templates(events)) == 1


def test_a_product_in_the_subject_is_a_slot():
    world = World()
    products = ["red desk lamp", "six wool socks", "green garden hose", "old chess set"]
    events = [
        world.send(receipt(n, extra=f"<p>{one}</p>"), f"Your order of {one} has shipped")
        for n, one in enumerate(products)
    ]
    assert len(templates(events)) == 1
    assert world.catalogue[events[0].template].subject == "Your order of * has shipped"


def issue(number):
    stories = "".join(
        f"<h2>{prose((number + 1) * 100 + n, 4)}</h2><p>{prose(number * 9 + n, 30)}</p>" for n in range(3)
    )
    tags = ["<blockquote><i>{}</i></blockquote>", "<ol><li>{}</li></ol>", "<center><b>{}</b></center>"]
    return f"<h1>The Weekly</h1>{stories}{tags[number % 3].format(prose(-number, 9))}{FOOTER}"


def test_the_issues_of_a_newsletter_are_one_and_its_sister_is_another():
    world = World()
    weekly = [world.send(issue(n), prose(n + 50, 5), "Weekly <news@paper.example>") for n in range(4)]
    sports = [world.send(issue(n), prose(n + 50, 5), "Sports <news@paper.example>") for n in range(10, 14)]
    assert len(templates(weekly)) == len(templates(sports)) == 1
    assert templates(weekly) != templates(sports)


def test_text_mail_clusters():
    world = World()
    text = "Hello {},\n\n{}.\n\nAmount: ${}.00\n\n-- \nYour bank"
    says = [("Card used", "your card was just used for a payment"), ("Money in", "a deposit has reached the account")]
    events = [world.send(text.format(NAMES[n], says[n % 2][1], n), says[n % 2][0], kind="plain") for n in range(8)]
    assert len(templates(events)) == 2
    assert len(templates(events[::2])) == 1


def test_shops_on_one_platform_differ_by_their_wording():
    world = World()
    shops = [f"{name} Store <orders@platform.example>" for name in NAMES]
    events = [world.send(receipt(n, prose(n % 12, 8)), f"Order {n}", shops[n % 12]) for n in range(36)]
    assert len(templates(events)) == 12
    assert [event.template for event in events] == [event.template for event in events[:12]] * 3


def test_a_person_in_the_senders_name_is_a_slot():
    world = World()
    body = "<p>{} wants to join your circle and sent you a request.</p>" + FOOTER
    events = [world.send(body.format(name), f"{name} sent you a request", f"{name} <no@net.example>") for name in NAMES]
    assert len(templates(events)) == 1


def test_mails_without_words_cluster():
    world = World()
    assert len(templates([world.send("<img src='a.png'>", "Sale") for _ in range(3)])) == 1
    assert len(templates([world.send(str(n), "", kind="plain") for n in range(3)])) == 1


def test_domains_share_nothing():
    world = World()
    one, other = (world.send(receipt(1), sender=f"a@{name}.example") for name in ("one", "other"))
    assert one.template[:16] != other.template[:16]
    assert one.m_cluster != other.m_cluster


def test_the_generated_stream_is_grouped_as_it_was_made():
    world = World(k=25)
    reader = Reader(world.settings, world.keys)
    mails = [mail for mail in generate(500) if mail.category != "personal"]
    events = world.feed([reader.read(Mail(raw=mail.raw, origin="", time=mail.time)) for mail in mails])
    assert b_cubed([(mail.template, event.template) for mail, event in zip(mails, events, strict=True)])[0] > 0.99


@needs_shared
def test_real_mail_is_grouped_as_labelled_under_any_secret_and_on_replay():
    rows = [row for row in labelled_mail() if row["kind"] == "real" and row["category"] != "personal"]
    groupings = []
    for world in (World("one", k=25), World("another", k=25)):
        reader = Reader(world.settings, world.keys)
        shapes = [reader.read(Mail(raw=row["file"].read_bytes(), origin="", time=START)) for row in rows]
        found = [event.template for event in world.feed(shapes)]
        groupings.append([found.index(template) for template in found])
    assert groupings[0] == groupings[1]
    f1, precision = b_cubed([(row["template"], template) for row, template in zip(rows, found, strict=True)])
    assert f1 >= 0.945
    assert precision >= 0.96
    world.check()
    assert max(map(len, world.store.values())) < 100_000

    taught = [(shape, one) for shape, one in zip(shapes, found, strict=True) if shape.teaches]
    replayed = world.feed([structs.replace(shape, teaches=False) for shape, _ in taught])
    assert [event.template for event in replayed] == [resolve(world.state, one) for _, one in taught]

    pairs = list(zip(rows, shapes, strict=True))
    random.Random(0).shuffle(pairs)
    events = World("another", k=25).feed([shape for _, shape in pairs])
    f1, precision = b_cubed([(row["template"], event.template) for (row, _), event in zip(pairs, events, strict=True)])
    assert f1 >= 0.91
    assert precision >= 0.92
