"""Templates over time: status, merges, splits, expiry, caps and forgetting."""

import pytest

from mailstencil.models.facet import Facet, template_key
from mailstencil.models.mail.recipients import recipient_key
from mailstencil.models.templates import change, clusters
from mailstencil.models.templates.counters import partition_counts
from mailstencil.models.templates.lifecycle import Lifecycle
from mailstencil.models.templates.records import resolve
from mailstencil.schemas.messages import Forget, Tick
from tests.templates.world import DELIVERED, FOOTER, NAMES, ORDERED, World, prose, receipt, templates


class Keeper(Facet):
    """Keeps a record for each template, makes every one stale, and pins or withholds as it is told."""

    def __init__(self, context):
        super().__init__(context)
        self.pinned, self.withheld, self.heard = set(), set(), []

    def on_mail(self, sighting, event):
        self.context.state.put(template_key(sighting.template, "kept"), 1)
        self.context.stale.add(sighting.template)

    def on_notice(self, notice):
        self.context.stale |= self.withheld

    def pins(self, template):
        return template in self.pinned

    def withholds(self, template):
        return template in self.withheld

    def merge(self, source, target):
        self.heard.append(("merge", source, target))

    def split(self, source, target):
        self.heard.append(("split", source, target))


def kept_world(**settings):
    made = []
    return World(facets=lambda context: made.append(Keeper(context)) or made, **settings), made[0]


def one_off(world, number, domain="shop.example", **more):
    return world.shape(f"<p>{prose(number, 12)}</p>", prose(-number, 3), f"{prose(number, 1)}@{domain}", **more)


def test_a_template_is_new_then_active_then_quiet_then_gone():
    world, _ = kept_world()
    [template] = templates(world.receipts(range(3)))
    for days, status in ((0, "new"), (8, "active"), (40, "quiet")):
        world.tick(days)
        assert world.topic[template].status == status
    world.receipts([4])
    assert world.topic[template].status == "active"
    world.tick(401)
    assert world.topic == {template: None}
    assert list(world.store) == ["census"]
    assert templates(world.receipts(range(3))) != {template}


def test_a_template_below_k_expires_unheard_of_unless_pinned_or_active():
    world, keeper = kept_world()
    gone, pinned, active = (event.template for event in world.feed([one_off(world, n, to="a") for n in (1, 2, 3)]))
    keeper.pinned.add(pinned)
    world.tick(20)
    world.feed([one_off(world, 3, to="a")])
    world.tick(11)
    assert [resolve(world.state, one) for one in (gone, pinned, active)] == [None, pinned, active]
    world.tick(20)
    assert resolve(world.state, active) is None
    assert not world.topic
    world.check()


def test_a_withheld_template_is_withdrawn_and_one_never_shown_leaves_no_tombstone():
    world, keeper = kept_world()
    keeper.withheld.add(world.send(receipt(0), "Your order", "a@other.example").template)
    assert not any(event.published for event in world.receipts(range(5), sender="a@other.example"))
    [shown] = templates(world.receipts(range(3)))
    assert len(partition_counts(world.state).largest) == 1
    keeper.withheld.add(shown)
    world.feed([Tick(time=world.time)])
    assert world.topic == {shown: None}
    world.check()


def test_counts_are_held_back_until_a_tick():
    world = World()
    for number in range(70):
        world.receipts([number])
    [entry] = world.topic.values()
    assert entry.mails < 70
    assert world.sent < 25
    world.check()
    assert world.topic[entry.template].mails == 70


def test_the_count_of_a_template_that_was_withheld_for_a_while_catches_up():
    world, keeper = kept_world()
    keeper.on_mail = lambda sighting, event: None  # or every mail would send the entry
    [template] = templates(world.receipts(range(40)))
    world.tick()
    keeper.withheld.add(template)
    world.receipts(range(3))
    world.tick()
    keeper.withheld.clear()
    world.stage.context.stale.add(template)  # as a label does
    world.tick()
    world.receipts(range(2))
    world.tick()
    assert world.topic[template].mails == 45


def test_an_id_that_no_longer_resolves_is_not_used_again(monkeypatch):
    monkeypatch.setattr(change, "MAX_MERGED", 0)
    world = World()
    first, second = world.feed([one_off(world, 1), one_off(world, 2)])
    context = world.stage.context
    change.merge(context, [], Lifecycle(context, []), first.template, second.template)
    assert resolve(world.state, second.template) is None
    other_words = world.shape(f"<p>{prose(7, 12)}</p>", prose(-2, 3), f"{prose(2, 1)}@shop.example")
    assert world.feed([other_words])[0].template not in (first.template, second.template)


def test_traffic_goes_by_the_date_header_and_stays_bounded():
    world = World(k=1)
    days = [
        (year, month, day)
        for year in (2020, 2021)
        for month in ("Jan", "Mar", "May", "Jul", "Sep", "Nov")
        for day in range(2, 30)
    ]
    world.feed([world.shape(receipt(1), head=f"Date: {day} {month} {year} 10:00 +0000\n") for year, month, day in days])
    [entry] = world.catalogue.values()
    assert (entry.first_sent, entry.last_sent) == ("2020-01-02", "2021-11-29")
    assert len(entry.traffic) < sum(entry.traffic.values()) == len(days)


def test_a_new_layout_for_the_same_words_is_a_redesign():
    world = World()
    [old] = templates(world.receipts(range(4)))
    for number in range(4):
        html = receipt(number).replace("<p>", "<p><span><em>").replace("<td>", "<td><u>").replace("h1", "h2")
        new = world.send(html, f"Your order A-{number}").template
    assert (world.topic[new].redesign_of, world.topic[old].redesign_of) == (old, None)


def test_templates_merge_once_their_fixed_wording_is_known():
    world, keeper = kept_world()

    def send(number, tip):
        return world.send(receipt(number, extra=f"<p>{prose(tip, 20)}</p>"), f"Your basket has {prose(tip, 1)}")

    def vary(number, tip):
        subject = f"Your basket has {prose(tip, 1)}"
        return world.send(receipt(number, extra=f"<p>{prose(number, 20)}</p>"), subject)

    first, second = (send(number, number % 2).template for number in range(2))
    assert first != second
    events = [send(number, number % 2) for number in range(2, 6)]
    assert templates(events) == {first, second} == set(world.catalogue)
    events = [vary(number, number % 2) for number in range(10, 34)]
    [(_, source, target)] = keeper.heard
    assert templates(events[-4:]) == {target}
    assert resolve(world.state, source) == target
    world.check()
    assert (world.topic[source].status, world.topic[source].merged_into) == ("merged", target)
    assert (world.topic[target].mails, world.topic[target].reach) == (30, 30)
    assert template_key(source, "kept") not in world.store
    keeper.withheld.add(target)
    world.check()
    assert not any(world.topic.values())
    world.tick(500)
    assert world.topic == {source: None, target: None}
    assert list(world.store) == ["census"]


def test_two_scripts_taken_for_one_are_split_and_the_new_one_counts_afresh():
    world, keeper = kept_world()
    says = [("Welcome aboard", prose(1, 50)), ("New terms", prose(2, 50))]
    events = [world.send(f"<h1>Shop</h1><p>{says[n % 2][1]}</p>{FOOTER}", says[n % 2][0]) for n in range(40)]
    [(_, source, fork)] = keeper.heard
    assert templates(events[:4]) == {source}
    assert {events[-1].template, events[-2].template} == {source, fork}
    assert [event.published for event in events if event.template == fork][:3] == [False, False, True]
    world.check()
    assert world.topic[fork].split_from == source
    assert {entry.subject for entry in world.catalogue.values()} == {"Welcome aboard", "New terms"}


def test_a_flood_in_one_domain_spares_established_pinned_and_growing_templates():
    world, keeper = kept_world(domain_templates=8)
    [established] = templates(world.receipts(range(3)))
    keeper.pinned.add(pinned := world.feed([one_off(world, 1)])[0].template)
    growing = []
    for start in (10, 50, 90):
        growing += [world.send(receipt(1, DELIVERED), "Delivered") for _ in range(1 + (start == 10))]
        world.feed([one_off(world, number) for number in range(start, start + 40)])
    assert world.counts.templates == 8
    assert set(world.catalogue) == {established, *templates(growing)}
    assert resolve(world.state, pinned)
    world.check()


def test_a_flood_of_domains_is_capped():
    world, keeper = kept_world(partition_templates=10)
    [established] = templates(world.receipts(range(3)))
    keeper.pinned.add(pinned := world.feed([one_off(world, 1)])[0].template)
    keys = []
    for start in (10, 70):
        world.feed([one_off(world, number, f"d{number}.example") for number in range(start, start + 60)])
        keys.append(len(world.store))
    assert keys[0] == keys[1]
    assert world.counts.templates == 10
    assert resolve(world.state, established) and resolve(world.state, pinned)
    world.check()


def test_a_domain_full_of_established_templates_still_takes_new_ones():
    world = World(k=2, domain_templates=8)
    for number in range(1, 20):
        world.time += 1
        last = world.feed([one_off(world, number), one_off(world, number)])[1]
        assert last.published
    assert world.counts.templates == 8
    world.check()


@pytest.mark.parametrize("cap", ["domain_templates", "partition_templates"])
def test_at_k_of_one_a_flood_of_one_offs_spares_a_template_with_more_mail(cap):
    world = World(k=1, **{cap: 8})
    [established] = templates(world.receipts(range(5)))
    world.time += 1
    world.feed([one_off(world, number) for number in range(1, 40)])
    assert world.counts.templates == 8
    assert established in world.catalogue
    world.check()


def test_one_template_lists_a_bounded_number_of_clusters(monkeypatch):
    monkeypatch.setattr(clusters, "MAX_X_CLUSTERS", 5)
    monkeypatch.setattr(clusters, "MAX_STRIPPED", 4)
    world = World()
    events = [world.send(receipt(n, extra=f"<x{n}>Thanks</x{n}>")) for n in range(20)]
    assert len(templates(events)) == 1
    assert (world.counts.x_clusters, world.counts.stripped) == (5, 4)


def test_forgetting_a_sender_leaves_nothing_of_it():
    world, keeper = kept_world()
    [other] = templates(world.receipts(range(3), sender="a@other.example"))
    [template] = templates(world.receipts(range(4)))
    keeper.pinned.add(template)
    world.feed([one_off(world, 1), Forget(domain=world.keys.domain("shop.example"))])
    assert not world.holds(world.keys.domain("shop.example"))
    assert world.topic[template] is None
    assert list(world.catalogue) == [other]
    world.check()


def test_forgetting_a_recipient_takes_them_out_of_every_set_and_sample():
    world = World()
    for number, to in enumerate(["ann", *NAMES, "ann"]):
        world.send(receipt(number), to=to)
    world.feed([one_off(world, 1, to="ann"), one_off(world, 2, to="ann"), one_off(world, 2, to="bo")])
    ann = recipient_key(world.keys, "ann")
    assert world.holds(ann)
    world.feed([Forget(recipient=ann)])
    assert not world.holds(ann)
    assert world.counts.templates == 2
    assert not world.feed([one_off(world, 2, to="cyd")])[0].published
    world.check()
    assert [entry.reach for entry in world.catalogue.values()] == [len(NAMES)]
    assert ORDERED in str(world.catalogue)


def test_undated_mail_has_no_day_and_an_archives_template_is_not_new():
    world = World()
    undated = world.receipts(range(4))[0].template
    old = world.receipts(range(4), sender="a@old.example", head="Date: Tue, 02 Jul 2002 10:00:00 +0000\n")[0].template
    entries = world.catalogue
    assert (entries[undated].traffic, entries[undated].last_sent, entries[undated].status) == ({}, "", "new")
    assert (entries[old].traffic, entries[old].status) == ({"2002-07-02": 4}, "active")
