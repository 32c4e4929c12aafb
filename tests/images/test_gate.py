"""The facet inside the real templates stage. The tests play the queue, so nothing is fetched."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from mailstencil.models.images.pictures import MIN_URL_RECIPIENTS
from mailstencil.models.images.recipient_counts import COUNTING, DAY, SINGLETONS
from mailstencil.models.logic import Logic
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas.images import ImageSettings, PicturesForgotten, PictureWanted
from mailstencil.schemas.mail import Mail, Rejected
from mailstencil.schemas.messages import Forget, PictureRead, Tick
from mailstencil.schemas.settings import Settings
from mailstencil.schemas.shape import Image
from tests.images.support import OFFER, campaign
from tests.support import SECRET, MemoryStore, make_mail

KEYS = Keys(SECRET)
DOMAIN = KEYS.domain("fern.example")
URL = "https://img.example/spring.png"
START = 20_000 * DAY
RECEIPT = make_mail(
    "<table><tr><td>Receipt for your order</td><td>Total paid: $12.00</td></tr></table><ul><li>One trowel</li></ul>",
    sender="Till <till@fern.example>",
    subject="Your receipt",
)


class Stage:
    def __init__(self, k=4, **images):
        self.logic = Logic(Settings(k=k), KEYS, ImageSettings(**{"fetch_images": True} | images))
        self.store, self.time, self.outbox, self.entries = MemoryStore(), START, [], {}
        self.stage = self.logic.templates(self.store)
        self.letter, self.receipt = (
            self.logic.read(Mail(raw=raw, origin="", time=0)) for raw in (campaign(0), RECEIPT)
        )

    def shape(self, person, *sources, base=None, **changes):
        images = [source if isinstance(source, Image) else Image(source) for source in sources]
        recipient = None if person is None else KEYS.name("person", str(person))
        return structs.replace(base or self.letter, recipient=recipient, images=images, time=self.time, **changes)

    def process(self, *messages):
        outcome = self.stage.process(messages)
        assert not [result for result in outcome.results if isinstance(result, Rejected)]
        self.store.apply(outcome.changes)
        self.outbox += outcome.outbox
        self.entries |= outcome.entries
        return outcome.results

    def send(self, people, *sources, **options):
        return self.process(*(self.shape(person, *sources, **options) for person in people))

    def answer(self, lines=OFFER, until=0):
        request = [record for record in self.outbox if isinstance(record, PictureWanted)][-1]
        self.process(PictureRead(domain=request.domain, picture=request.picture, lines=lines, until=until))

    def wanted(self):
        return [record.source for record in self.outbox if isinstance(record, PictureWanted)]

    def records(self):
        return {key: value for key, value in self.store.items() if "pictures/" in key}


def test_a_url_is_asked_for_at_the_kth_recipient_and_once():
    stage = Stage()
    stage.send([1, 2, 3, 3, 2, 1, None, None], URL)
    stage.send([4, 5], URL, teaches=False)
    assert stage.wanted() == []
    stage.send([4], URL)
    assert stage.wanted() == [URL]
    stage.send(range(5, 30), URL)
    assert stage.wanted() == [URL]
    assert b"img.example" not in b"".join(stage.store.values())


def test_recipients_add_up_across_a_domains_templates():
    stage = Stage()
    first, second = stage.process(stage.shape(1, URL), stage.shape(2, URL, base=stage.receipt))
    assert first.template != second.template
    stage.send([3, 4], URL)
    assert stage.wanted() == [URL]


def test_at_k_1_an_inline_picture_passes_at_once_and_a_url_waits_for_the_floor():
    stage = Stage(k=1)
    stage.send([*range(MIN_URL_RECIPIENTS - 1)] * 5, URL, "inline:ab")
    assert stage.wanted() == ["inline:ab"]
    stage.send([MIN_URL_RECIPIENTS], URL)
    assert stage.wanted() == ["inline:ab", URL]


@pytest.mark.parametrize(("options", "source"), [({"fetch_images": False}, URL), ({"ocr": False}, "inline:ab")])
def test_what_is_off_asks_and_stores_nothing(options, source):
    stage = Stage(**options)
    stage.send(range(9), source)
    assert (stage.wanted(), stage.records()) == ([], {})


@pytest.mark.parametrize(("width", "height"), [(1, 1), (0, None), (None, 1), (600, 10), (90, 90), (32, None)])
def test_a_picture_that_the_markup_calls_small_is_not_counted(width, height):
    stage = Stage()
    stage.send(range(9), Image(URL, "", width, height))
    assert (stage.wanted(), stage.records()) == ([], {})


def test_text_goes_to_mail_with_that_picture_alone_and_updates_the_catalogue():
    stage = Stage()
    before = stage.send(range(5), URL)
    template = before[-1].template
    assert not any(event.offer for event in before) and not stage.entries[template].offer
    stage.answer()
    assert stage.entries[template].offer
    [carrier], [other] = stage.send([6], URL), stage.send([7], "https://img.example/summer.png")
    assert (carrier.offer, carrier.fields.coupon_codes) == (True, ["SPRING25"])
    assert (other.template, other.offer, other.fields.coupon_codes) == (template, False, [])


def test_a_picture_in_few_of_a_templates_mails_does_not_make_it_an_offer():
    stage = Stage()
    for person in range(40):
        [event] = stage.send([person], *([URL] if person % 10 == 0 else []))
    stage.answer()
    assert not stage.entries[event.template].offer


def test_alt_text_needs_no_fetch():
    [event] = Stage(fetch_images=False).send([1], Image(URL, "25% off everything with promo code SPRING25"))
    assert event.offer


def test_text_that_is_out_of_date_is_withheld_and_asked_for_again():
    stage = Stage()
    stage.send(range(4), URL)
    stage.answer(until=START + 5 * DAY)
    stage.time += 7 * DAY
    assert stage.send([1], URL, teaches=False, date="2024-10-04T09:00:00+02:00")[0].offer  # the old mail again
    for date in ("2024-10-11T09:00:00+02:00", "2024-10-11T09:00:00", None):  # this week's, forwarded or under --frozen
        assert not stage.send([1], URL, teaches=False, date=date)[0].offer
    assert not any(event.offer for event in stage.send([1, 2], URL))
    assert stage.wanted() == [URL, URL]


def test_a_request_that_was_lost_is_sent_again_the_next_day():
    stage = Stage()
    stage.send(range(4), URL)
    stage.time += DAY
    stage.send([1, 2], URL)
    assert stage.wanted() == [URL, URL]


def test_per_person_urls_take_fixed_room_and_push_out_no_shared_picture():
    stage = Stage()
    stage.send([1], URL)
    sizes = []
    for wave in range(3):
        people = range(wave * SINGLETONS, (wave + 1) * SINGLETONS)
        own = [[f"https://t.example/{person}/{n}" for n in range(3)] for person in people]
        stage.process(*(stage.shape(p, *urls, base=stage.receipt) for p, urls in zip(people, own, strict=True)))
        sizes.append(sum(map(len, stage.records().values())))
        stage.send([2 + wave], URL)
    assert stage.wanted() == [URL]
    assert len(stage.records()) == 4 and max(sizes) < 50 * SINGLETONS


def test_urls_that_pairs_received_are_capped_and_spare_those_nearer_the_gate():
    stage = Stage()
    stage.send([1, 2, 3], URL)
    for wave in range(40):
        stage.send([wave, wave + 1], *(f"https://t.example/{wave}/{n}" for n in range(30)))
    assert len(stage.records()) <= COUNTING + 3
    stage.send([4], URL)
    assert stage.wanted() == [URL]


def test_a_forgotten_recipient_leaves_no_hash_and_no_longer_counts():
    stage = Stage()
    stage.send([2, 3], URL)
    stage.send([1], URL, "https://t.example/own")
    gone = KEYS.name("person", "1")
    assert gone.encode() in b"".join(stage.records().values())
    stage.process(Forget(recipient=gone))
    assert gone.encode() not in b"".join(stage.records().values())
    stage.send([4], URL)
    assert stage.wanted() == []


@pytest.mark.parametrize("forget", [Forget(domain=DOMAIN), Forget(recipient=KEYS.name("person", "1"))])
def test_a_domain_that_is_forgotten_leaves_nothing_and_a_late_answer_brings_nothing_back(forget):
    stage = Stage(k=1)
    stage.send([1], "inline:ab")
    stage.process(forget)
    stage.answer()
    assert stage.records() == {}
    assert PicturesForgotten(domain=DOMAIN) in stage.outbox


@pytest.mark.parametrize("people", [2, 9])
def test_pictures_expire_whether_or_not_their_template_does(people):
    stage = Stage()
    stage.send(range(people), URL)
    stage.send([0], "https://t.example/own")
    stage.process(Tick(time=START + 20 * DAY))
    assert len(stage.records()) == 4
    stage.process(Tick(time=START + 31 * DAY))
    assert stage.records() == {}


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 5), st.sets(st.integers(0, 3))), max_size=25), st.integers(1, 5))
def test_the_gate_is_exact_and_restarts_change_nothing(mails, k):
    whole, restarted = Stage(k), Stage(k)
    shapes = [whole.shape(person, *(f"https://img.example/{n}" for n in sorted(urls))) for person, urls in mails]
    whole.process(*shapes)
    audiences = {}
    for shape in shapes:
        restarted.stage = restarted.logic.templates(restarted.store)
        restarted.process(shape)
        for image in shape.images:
            audiences.setdefault(image.source, set()).add(shape.recipient)
        due = [url for url, people in audiences.items() if len(people) >= max(k, MIN_URL_RECIPIENTS)]
        assert sorted(restarted.wanted()) == sorted(due)
    assert (whole.wanted(), whole.records()) == (restarted.wanted(), restarted.records())
