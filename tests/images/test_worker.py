"""Pictures on real Kafka."""

import json

from tests.images.support import LOOPBACK, NEWS, OFFER, banner, campaign, needs_ocr, with_attached

pytestmark = needs_ocr


def test_an_offer_in_a_picture_is_found_once_across_two_workers(kafka, web):
    web.pages |= {"/robots.txt": b"User-agent: *\nDisallow: /closed/", "/spring.png": banner(OFFER)}
    web.pages |= {"/summer.png": banner(NEWS), "/closed/a.png": banner(OFFER)}
    workers = [kafka.worker("--k", 4, *LOOPBACK, wait=False) for _ in range(2)]
    kafka.shared_by(*(worker.ready() for worker in workers))
    sent = []

    def send(*mails):
        refs = [str(len(sent) + n) for n in range(len(mails))]
        sent.extend(refs)
        kafka.send("raw", [(mail, {"headers": {"ref": ref}}) for mail, ref in zip(mails, refs, strict=True)])
        events = {event["ref"]: event for event in kafka.events(len(sent))}
        return [events[ref] for ref in refs]

    def spring(n, **options):
        return campaign(n, f"{web.url}/spring.png", f"{web.url}/closed/a.png", f"{web.url}/own/{n}.png", **options)

    def ended(outcome, count):
        def total():
            return sum(worker.metric("mailstencil_pictures_total", outcome=outcome) for worker in workers)

        kafka.wait_for(lambda: total() == count, f"{count} pictures to be {outcome}", pause=0.3)
        kafka.settle("shapes")

    assert not any(event["offer"] for event in send(*map(spring, [1, 2, 3, 3])))
    assert (kafka.read("images"), web.connections) == ([], 0)

    send(spring(4))
    ended("read", 1)
    [event] = send(spring(5))
    assert event["offer"]
    assert (event["fields"]["coupon_codes"], event["fields"]["offer_expires"]) == (["SPRING25"], "2026-03-31")
    assert event["field_sources"]["coupon_codes"] == event["field_sources"]["offer_expires"] == "image"
    assert json.loads(kafka.compacted("templates")[event["template"].encode()])["offer"]

    # The next campaign inherits nothing, before or after its own picture is read.
    summer = send(*(campaign(n, f"{web.url}/summer.png") for n in range(4)))
    ended("read", 2)
    summer += send(campaign(5, f"{web.url}/summer.png"))
    assert {(other["template"], other["offer"]) for other in summer} == {(event["template"], False)}
    assert not any({"coupon_codes", "offer_expires"} & other["fields"].keys() for other in summer)

    # Other senders with the same URL, and the same bytes inline, cost neither a request nor OCR.
    others = [f"shop{n}.example" for n in range(4)]
    send(*(spring(n, domain=domain) for domain in others for n in range(4)))
    send(*(with_attached(n, banner(OFFER)) for n in range(4)))
    ended("cached", 1)
    last = send(with_attached(9, banner(OFFER)), *(spring(9, domain=domain) for domain in others))
    assert [other["fields"].get("coupon_codes") for other in last] == [["SPRING25"]] * 5

    ended("robots", 1)
    assert [path for method, path in web.requests if method == "GET"] == ["/robots.txt", "/spring.png", "/summer.png"]
    assert [path for method, path in web.requests if method == "HEAD"] == ["/spring.png", "/summer.png"]
