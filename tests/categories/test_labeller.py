from zlib import crc32

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from mailstencil.models.categories.classifier import Model, starter_weights
from mailstencil.models.categories.vectors import feature_ids, unpack
from mailstencil.models.categories.words import stems
from mailstencil.models.facet import domain_of
from mailstencil.schemas.event import CATEGORIES, Event
from mailstencil.schemas.mail import Rejected
from mailstencil.schemas.messages import Forget
from mailstencil.schemas.versions import Unlearn
from tests.categories.stream import FLIGHT, HIVE, LETTER, RECEIPT, Stream, shape

FRAME = ("Browse the range", "Kitchen, garden and home", "You signed up for our newsletter.", "Unsubscribe")
SALE = ("Take 30% off everything with promo code FERN", *FRAME)
NO_SALE = ("Meet the potter behind our mugs", *FRAME)


def feature(bag, word):
    return crc32(f"{bag}:{stems(word)[0]}".encode())


def ids(example):
    return {key for vector in (*example.mails, example.traits) for key in unpack(vector)[0].tolist()}


def test_the_first_mail_is_labelled_alone_and_later_ones_by_their_template():
    stream = Stream()
    first, second = stream.mail(RECEIPT), stream.mail(RECEIPT)
    assert (first.category, first.basis, first.model) == ("purchase", "message", starter_weights().version)
    assert (second.category, second.basis) == ("purchase", "template")
    assert tuple(first.scores) == CATEGORIES
    assert first.confidence > 0.9


def test_a_known_template_is_not_scored_again_when_names_and_numbers_change():
    stream = Stream()
    lines = (*RECEIPT, "Get 10% off your next order, NAME!")
    stream.mail(lines, 40)
    before = stream.classifier.reads
    for name in ("Ann", "Bo", "Cyril", "Dara", "Eli") * 6:
        assert stream.mail([line.replace("NAME", name) for line in lines]).category == "purchase"
    assert stream.classifier.reads == before < 10


def test_a_new_model_refreshes_the_label_and_the_entry():
    stream = Stream()
    stream.mail(RECEIPT, 20)
    swapped = ("travel", "finance", "purchase", *CATEGORIES[3:])
    stream.classifier.use(structs.replace(starter_weights(), version="next", categories=swapped))
    event = stream.mail(RECEIPT)
    assert (event.category, event.model, stream.entries[event.template].category) == ("travel", "next", "travel")


def test_mail_seen_before_is_read_again_only_for_a_new_offer_model():
    stream, weights = Stream(), starter_weights()
    mails = [shape(SALE) for _ in range(6)]
    stream.send(*mails)
    reads, again = stream.classifier.reads, structs.replace(mails[0], teaches=False)
    stream.classifier.use(structs.replace(weights, version="next"))
    [event] = stream.send(again)
    assert (event.category, event.basis, event.offer, stream.classifier.reads) == ("marketing", "template", True, reads)
    blank = structs.replace(weights.mail, weights=bytes(len(weights.mail.weights)))
    stream.classifier.use(structs.replace(weights, version="blank", mail=blank))
    assert not stream.send(again)[0].offer


def test_an_offer_is_not_inherited_by_the_next_campaign():
    stream = Stream()
    events = [stream.mail(lines, 10, subject="News from Fern") for lines in (SALE, NO_SALE, SALE)]
    assert len({event.template for event in events}) == 1
    assert [event.offer for event in events] == [True, False, True]


def test_a_template_is_an_offer_only_if_nearly_all_its_mail_is():
    stream = Stream()
    template = stream.mail(SALE, 10, subject="News from Fern").template
    assert stream.entries[template].offer
    stream.mail(NO_SALE, 3, subject="News from Fern")
    assert not stream.entries[template].offer


def test_the_text_of_a_picture_counts_for_that_mail_only():
    stream = Stream()
    template = stream.mail(NO_SALE, 10).template
    offers = []
    for lines in (["25% OFF EVERYTHING", "Use code FERN25"], []):
        sighting = stream.stage.registry.place(shape(NO_SALE))
        sighting.picture_text = lines
        event = Event(id="", origin="", sender_domain="", x_cluster="", stripped="", m_cluster="", template=template)
        stream.labeller.on_mail(sighting, event)
        offers.append(event.offer)
    assert offers == [True, False]


def test_a_picture_that_every_mail_carries_makes_the_entry_an_offer_at_once():
    stream = Stream()
    template = stream.mail(NO_SALE, 10).template
    stream.labeller.on_picture(template, ["The spring collection"], 1.0)
    assert not stream.stage.registry.entry(template).offer
    stream.labeller.on_picture(template, ["25% OFF EVERYTHING", "Use code FERN25"], 1.0)
    assert stream.stage.registry.entry(template).offer


def test_a_label_pins_at_once_below_k_and_teaches_only_past_k():
    stream = Stream(k=5)
    template = stream.mail(RECEIPT).template
    stream.label(template, "Travel", offer=True)
    event = stream.mail(RECEIPT)
    assert (event.category, event.basis, event.confidence, event.offer) == ("travel", "label", 1.0, True)
    assert stream.labeller.pins(template)
    assert not stream.examples
    stream.mail(RECEIPT, 3)
    assert [(e.category, e.source, e.offer) for e in stream.examples] == [("travel", "person", True)]
    assert stream.entries[template].pinned


@pytest.mark.parametrize("category", ["", " ", "offer", "x" * 65, "a\nb", "<b>"])
def test_a_bad_label_is_refused_and_changes_nothing(category):
    stream = Stream()
    template = stream.mail(RECEIPT).template
    before = dict(stream.store)
    refusal = stream.label(template, category)
    assert isinstance(refusal, Rejected)
    assert not refusal.bug
    assert stream.store == before


@pytest.mark.parametrize("template", ["0123-4567", "", "é"])
def test_a_label_for_no_template_is_refused_but_a_late_action_is_dropped(template):
    stream = Stream()
    assert "not known" in stream.label(template, "travel").cause
    assert stream.act(template, [1], "read") == [None]
    assert not stream.store


def test_personal_mail_is_withheld_and_teaches_nothing_until_a_person_says_otherwise():
    stream = Stream()
    event = stream.mail(LETTER, 6, sender="kim@home.example")
    assert (event.category, event.published, stream.examples) == ("personal", False, [])
    stream.label(event.template, "other")
    assert stream.mail(LETTER, sender="kim@home.example").published
    assert stream.examples[-1].category == "other"


def test_examples_and_state_hold_no_hash_of_a_word_under_k():
    stream = Stream()
    names = ["Quillon", "Zarbeth²", "Morvane", "Teskari", "Ulbrecht", "Wyndrel"]
    for name in names:
        lines = ("Your neighbour has a parcel", "Ring at the door to collect it.", f"Ask for <b>{name}</b> at 10:30")
        stream.mail(lines, sender=f"{name[:6]} <mail@shop.example>")
    found = set().union(*map(ids, stream.examples))
    stored = b"".join(stream.store.values())
    assert {feature("body", "parcel"), int(feature_ids(["letters:<parc"])[0])} <= found
    assert feature("body", "parcel").to_bytes(4, "little") in stored
    for name in names:
        ngram = int(feature_ids([f"letters:<{name[:4].lower()}"])[0])
        for key in [feature(bag, name) for bag in ("body", "bold", "date")] + [feature("address", name[:6]), ngram]:
            assert key not in found
            assert key.to_bytes(4, "little") not in stored


def test_features_kept_at_a_lower_k_are_not_sent_at_a_higher_one():
    stream = Stream(k=1)
    template = stream.mail(RECEIPT).template
    strict = Stream(stream.store, k=5)
    strict.label(template, "travel")
    assert stream.examples
    assert not strict.examples


def test_a_large_template_sends_no_more_than_a_small_one():
    stream = Stream()
    stream.mail(RECEIPT, 300)
    stream.mail(FLIGHT, 5, sender="mail@air.example")
    assert [len(example.mails) for example in stream.examples] == [1, 1]


def test_markup_and_rules_give_weak_labels():
    stream = Stream(k=1)
    stream.mail(HIVE, head='<script type="application/ld+json">{"@type": "LodgingReservation"}</script>')
    stream.mail((*RECEIPT, "Order summary", "Shipping address"), sender="mail@b.example")
    stream.mail(HIVE, sender="mail@c.example")
    labels = [(example.category, example.source) for example in stream.examples]
    assert labels == [("travel", "markup"), ("purchase", "rule"), (None, None)]


def test_actions_move_a_label_and_their_replay_changes_nothing():
    stream = Stream()
    before = stream.mail(HIVE, 30)
    stream.act(before.template, range(25), "move", "Quillon's trips")
    stream.act(before.template, range(400), "read")
    after = stream.mail(HIVE)
    assert after.scores["travel"] > 1.5 * before.scores["travel"]
    stored = dict(stream.store)
    stream.act(before.template, range(25), "move", "Quillon's trips")
    stream.act(before.template, range(400), "read")
    assert stream.store == stored
    assert b"uillon" not in b"".join(stored.values())


def test_a_frozen_run_labels_as_before_and_changes_nothing():
    stream = Stream()
    template = stream.mail(RECEIPT, 5).template
    stored = dict(stream.store)
    frozen = Stream(stream.store, frozen=True)
    known, new = frozen.mail(RECEIPT), frozen.mail(FLIGHT, sender="mail@air.example")
    frozen.act(template, range(9), "read")
    assert (known.category, known.basis, new.category, new.basis) == ("purchase", "template", "travel", "message")
    assert (stream.store, frozen.examples) == (stored, [])


def test_a_label_follows_merges_and_splits():
    stream = Stream()
    source, target = stream.mail(RECEIPT, 4).template, stream.mail(FLIGHT, 4).template
    stream.label(source, "gifts")
    stream.labeller.split(source, f"{source}0")
    stream.labeller.merge(source, target)
    assert stream.labeller.pins(f"{source}0")
    assert stream.mail(FLIGHT).category == "gifts"
    withdrawn, taught = stream.examples[-2:]
    assert (withdrawn.template, withdrawn.mails, taught.template, taught.category) == (source, [], target, "gifts")


def test_forgetting_a_sender_tells_the_learn_stage():
    stream = Stream()
    domain = domain_of(stream.mail(RECEIPT).template)
    stream.send(Forget(domain=domain, recipient="0" * 16), Forget(domain=domain))
    assert stream.examples == [Unlearn(domain=domain)]


def test_state_does_not_grow_with_campaigns_or_folders():
    def size():
        return sum(len(value) for key, value in stream.store.items() if "/label" in key)

    stream, sizes = Stream(), []
    words = ["coupon", "clearance", "rebate", "free gift", "half price", "flash sale", "bogo", "price cut"]
    for start in (0, 100):
        for n in range(start, start + 100):
            deal = ", ".join(word for bit, word in enumerate(words) if n >> bit & 1)
            template = stream.mail((f"Now: {deal}", *FRAME), subject="News from Fern").template
            stream.act(template, [n], "move", f"folder {deal}")
        sizes.append(size())
    assert sizes[1] < 1.1 * sizes[0] < 8000


MAILS = [shape(lines, subject="News") for lines in (SALE, NO_SALE, RECEIPT, LETTER) for _ in range(5)]


@settings(max_examples=15)
@given(st.permutations(MAILS), st.sets(st.integers(1, len(MAILS) - 1)))
def test_restarts_change_no_answer(mails, cuts):
    whole = Stream()
    expected, events, examples, store = whole.send(*mails), [], [], None
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), len(mails)], strict=True):
        part = Stream(store)
        events += part.send(*mails[start:end])
        examples, store = examples + part.examples, part.store
    assert (events, examples) == (expected, whole.examples)


def test_reasons_are_in_plain_words():
    stream = Stream(k=2)
    reasons = stream.entries[stream.mail(RECEIPT, 3).template].reasons
    assert any(reason.startswith("wording of orders and deliveries in the") for reason in reasons)
    assert not any("phrases" in reason for reason in reasons)


def test_a_template_whose_every_mail_is_a_faint_offer_is_an_offer(monkeypatch):
    score = Model.score_mail
    monkeypatch.setattr(Model, "score_mail", lambda model, features: (score(model, features)[0], 0.7))
    stream = Stream(k=2)
    event = stream.mail(["Take 20% off with code SPRING", "Free shipping on all orders"], 3)
    assert event.offer
    assert stream.entries[event.template].offer
