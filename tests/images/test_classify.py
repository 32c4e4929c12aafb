"""`mailstencil classify` on mail with pictures, from the outside."""

import os
import sqlite3
import sys

from mailstencil.schemas import Settings
from mailstencil.streams.api import Stencil
from tests.images.support import LOOPBACK, NEWS, OFFER, Web, banner, campaign, endless, needs_ocr, with_attached
from tests.support import printed, records, run, write_mbox

pytestmark = needs_ocr


def offers(events):
    return [event["offer"] for event in events]


def test_a_fetched_offer_shows_from_the_kth_mail_and_on_all_in_the_next_run(web, tmp_path):
    web.pages |= {
        "/robots.txt": b"User-agent: *\nDisallow: /closed/",
        "/spring.png": banner(OFFER),
        "/summer.png": banner(NEWS),
        "/closed/a.png": banner(OFFER),
        "/dot.gif": b"GIF89a" + bytes(37),
    }
    shared = [f"{web.url}/{path}" for path in ("spring.png", "closed/a.png", "dot.gif")]
    pixel = f'<img src="{web.url}/pixel.gif" width="1" height="1">'
    mails = [campaign(n, *shared, pixel, f"{web.url}/own/{n}.png") for n in range(5)]
    mails += [campaign(n, f"{web.url}/summer.png") for n in range(5)]
    flags = [write_mbox(tmp_path / "in.mbox", mails), "--k", 4, "--state", tmp_path / "state"]

    assert not any(offers(records("classify", *flags, "--fetch-allow", "127.0.0.1")))
    assert web.connections == 0

    done = run("classify", *flags, *LOOPBACK)
    events = printed(done)
    assert offers(events) == [False] * 3 + [True] * 2 + [False] * 5
    assert len({event["template"] for event in events}) == 1
    assert events[3]["fields"]["coupon_codes"] == ["SPRING25"]
    assert events[3]["fields"]["offer_expires"] == "2026-03-31"
    assert {events[3]["field_sources"][name] for name in ("coupon_codes", "offer_expires", "offer_text")} == {"image"}
    assert not any("coupon_codes" in event["fields"] for event in events[5:])
    assert all(count in done.stderr for count in ("2 read", "1 robots", "1 small"))

    assert offers(records("classify", *flags, *LOOPBACK)) == [True] * 5 + [False] * 5
    assert sorted(web.requests) == [
        ("GET", "/robots.txt"),
        ("GET", "/spring.png"),
        ("GET", "/summer.png"),
        ("HEAD", "/dot.gif"),
        ("HEAD", "/spring.png"),
        ("HEAD", "/summer.png"),
    ]


def test_inline_pictures_count_by_content_and_one_under_k_leaves_no_text(tmp_path):
    content, private = banner(OFFER), banner(["Ann's code is OTTER77"])
    mails = [with_attached(0, content), campaign(1, content, private), with_attached(2, content), campaign(3, private)]
    events = records("classify", write_mbox(tmp_path / "in.mbox", mails), "--k", 3, "--state", tmp_path / "state")
    assert offers(events) == [False, False, True, False]
    stored = b"".join(file.read_bytes() for file in (tmp_path / "state").iterdir() if file.is_file())
    assert b"SPRING25" in stored
    assert b"OTTER77" not in stored and b"in.mbox" not in stored


def test_each_bad_picture_costs_one_counted_failure_and_a_retry_waits_for_the_next_run(web, tmp_path):
    with Web("127.0.0.2") as internal, Web("127.0.0.3") as busy:
        web.pages |= {
            "/corrupt": b"\x89PNG\r\n\x1a\n" + bytes(5000),
            "/huge": bytes(2 << 20),
            "/endless": endless(bytes(65536)),
            "/away": (302, {"Location": f"{internal.url}/a.png"}),
        }
        busy.pages["/a.png"] = (503, {"Retry-After": 3600})
        urls = [*(web.url + path for path in web.pages), f"{busy.url}/a.png"]
        box = write_mbox(tmp_path / "in.mbox", [campaign(n, *urls) for n in range(4)])
        flags = ["--k", 1, "--state", tmp_path / "state", "--max-image-mb", 1, *LOOPBACK, "--fetch-allow", "127.0.0.3"]
        done = run("classify", box, *flags)
    assert len(printed(done)) == 4
    assert all(count in done.stderr for count in ("1 corrupt", "2 huge", "1 forbidden", "1 left")), done.stderr
    assert (internal.connections, busy.asked("/a.png"), web.asked("/huge")) == (0, ["HEAD"], ["HEAD"])
    with sqlite3.connect(tmp_path / "state/state.sqlite") as database:
        assert database.execute("SELECT count(*) FROM pictures WHERE key LIKE 'job/%'").fetchone() == (1,)


def test_without_the_extra_it_says_once_what_to_install_and_a_later_run_catches_up(web, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['rapidocr'] = None\n")
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path[1:]])}
    mails = [campaign(n, f"{web.url}/a.png", banner(OFFER if n % 2 else NEWS)) for n in range(4)]
    flags = [write_mbox(tmp_path / "in.mbox", mails), "--k", 1, "--state", tmp_path / "state"]
    done = run("classify", *flags, *LOOPBACK, env=env)
    assert done.stderr.count(".[ocr]") == 1
    assert (offers(printed(done)), web.connections) == ([False] * 4, 0)
    assert offers(records("classify", *flags)) == [False, True] * 2


def test_a_bad_allow_list_stops_the_run(tmp_path):
    box = write_mbox(tmp_path / "in.mbox", [campaign(1)])
    assert "without a scheme" in run("classify", box, "--fetch-allow", "http://assets.corp", status=2).stderr


def test_one_mail_through_the_api_does_not_wait_but_closing_does(tmp_path):
    content = banner(OFFER)
    with Stencil(tmp_path, Settings(k=1)) as stencil:
        assert not stencil.classify(campaign(1, content)).offer
    with Stencil(tmp_path, Settings(k=1)) as stencil:
        assert [entry.offer for entry in stencil.templates()] == [True]
        assert stencil.classify(campaign(2, content)).offer
