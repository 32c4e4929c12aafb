"""The API of `mailstencil serve` on a state folder, and who may use it."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from mailstencil.schemas import Settings
from mailstencil.streams.api import Stencil
from mailstencil.streams.web.routes import ROUTES
from tests.kafka.fixtures import wait_for
from tests.privacy.planting import leaks, mail, plant, traces
from tests.privacy.test_promise import files
from tests.support import ROOT, call, lines, run, write_mbox
from tests.web.serving import served, ticket

TOKEN = "a-token-for-tests-only"


@pytest.fixture
def state(tmp_path):
    box = write_mbox(tmp_path / "in.mbox", map(ticket, range(12)))
    call("classify", box, "--state", tmp_path / "state", "--k", 5, "--no-ocr", "--own-categories", "boats")
    return tmp_path / "state"


def test_every_route_answers_as_the_document_says(state):
    with served(ROOT / "tests/summaries/mailboxes/en/inbox.mbox", "--state", state) as app:
        info = app.get("/api/info")
        assert (info["k"], info["categories"][-1]) == (5, "boats")
        [entry] = app.get("/api/templates?q=planned")
        template = entry["template"]
        assert app.get(f"/api/templates/{template[-6:]}") == entry == app.get("/api/review")[0]
        assert app.get("/api/overview")["categories"] == {entry["category"]: 12}

        starter = app.get("/api/models")[0]["version"]
        app.ask("POST", "/api/labels", {"template": template, "category": "event"})
        [slot] = (slot for slot in entry["slots"] if slot["name"] == "job_card")
        app.ask("POST", "/api/labels", {"template": template, "slot": slot["id"], "field": "job"})
        app.ask("POST", "/api/teach?field=cabinet&value=C920X", ticket(20))
        event = app.ask("POST", "/api/classify?recipient=zoe", ticket(30))
        assert (event["template"], event["category"], event["recipient"]) == (template, "event", "zoe")
        assert event["fields"]["custom"] == {"job": "WK-49310", "cabinet": "C930X"}
        marked = app.ask("POST", "/api/inspect", ticket(30))["lines"]
        assert {"job", "cabinet"} <= {value["field"] for line in marked for value in line["values"]}
        assert app.get(f"/api/templates/{template}")["mails"] == 12

        for lesson in app.get("/api/lessons"):
            app.ask("DELETE", f"/api/lessons/{lesson['id']}")
        app.ask("POST", "/api/labels", {"template": template, "remove": True})
        app.ask("POST", "/api/models/current", {"version": starter})
        for _ in range(2):
            event = app.ask("POST", "/api/classify?count=true", ticket(31))
        assert (event["category"], "custom" in event["fields"]) == (entry["category"], False)
        assert app.get(f"/api/templates/{template}")["mails"] == 13

        assert app.get("/api/dead-letters") == []
        page = app.get("/api/summaries/parcels")
        assert page["total"] == 5 and {one for row in page["rows"] for one in row["events"]} == page["mails"].keys()
        assert app.used == {route.handler.__name__ for route in ROUTES}


def test_mistakes_get_a_message_and_change_nothing(state):
    with served("--state", state, "--max-mail-mb", 1) as app:
        [entry] = app.get("/api/templates")
        template, before = entry["template"], lines("templates", "--state", state)
        for method, path, body, status, message in (
            ("GET", "/api/templates/zzz", None, 404, "no template"),
            ("GET", "/api/templates?limit=0", None, 400, "limit"),
            ("GET", "/api/templates?sort=colour", None, 400, "sort"),
            ("GET", "/api/summaries/purchases", None, 404, "no events"),
            ("POST", "/api/labels", b"{", 400, "truncated"),
            ("POST", "/api/labels", b'{"template": "\xff", "category": "x"}', 400, "UTF-8"),
            ("POST", "/api/labels", {"template": template}, 400, "category"),
            ("POST", "/api/labels", {"template": "", "category": "event"}, 400, "template"),
            ("POST", "/api/labels", {"template": template, "category": "<b>"}, 400, "category"),
            ("POST", "/api/labels", {"template": template, "slot": "nowhere", "field": "job"}, 400, "slot"),
            ("POST", "/api/labels", b'{"a":' + b"[" * 60_000, 400, "nested"),
            ("POST", "/api/labels", b" " * 70_000, 413, "64 KB"),
            ("POST", "/api/classify", b"", 400, "empty"),
            ("POST", "/api/classify", iter([b"x" * 600_000] * 2), 413, "1 MB"),
            ("POST", "/api/teach?field=job&value=WK-1", ticket(1), 400, "WK-48237"),
            ("POST", "/api/models/current", {"version": "none"}, 400, "version"),
        ):
            assert message in app.ask(method, path, body, status)["error"], path
        with Stencil(state, Settings(k=5)):
            refusal = app.ask("POST", "/api/labels", {"template": template, "category": "event"}, 503)
        assert "another mailstencil is writing" in refusal["error"]
        assert lines("templates", "--state", state) == before


def test_it_follows_the_folder_and_takes_labels_side_by_side(generated_state, tmp_path):
    state = shutil.copytree(generated_state, tmp_path / "state")
    with served("--state", state) as app, ThreadPoolExecutor(4) as pool:
        first, *others = (entry["template"] for entry in app.get("/api/templates?limit=4"))
        call("label", first, "service", "--state", state)
        wait_for(lambda: app.get(f"/api/templates/{first}")["pinned"], "the label to show")
        list(pool.map(lambda one: app.ask("POST", "/api/labels", {"template": one, "category": "event"}), others))
    assert sum(entry["pinned"] for entry in lines("templates", "--state", state)) == 4


def test_other_sites_and_other_names_are_refused(state):
    with served("--state", state) as app:
        [entry] = app.get("/api/templates", Host=f"localhost:{app.port}")
        label = {"template": entry["template"], "category": "event"}
        for headers in (
            {"Origin": "https://elsewhere.example"},
            {"Origin": "null"},
            {"Origin": "http://127.0.0.1:1"},
            {"Sec_Fetch_Site": "cross-site"},
            {"Host": "elsewhere.example", "Origin": "http://elsewhere.example"},
            {"Host": "elsewhere.example@localhost"},
            {"Host": "localhost.elsewhere.example"},
        ):
            app.ask("POST", "/api/labels", label, 403, **headers)
        assert app.raw("GET", "/", Host="elsewhere.example")[0].status == 403
        assert app.get("/api/templates") == [entry]
        app.ask("POST", "/api/labels", label, Origin=app.url.rstrip("/"))


def test_beyond_loopback_it_needs_a_token(state):
    for flags in (["--host", "0.0.0.0"], ["--allow-host", "stencil.example"]):
        assert "MAILSTENCIL_TOKEN" in run("serve", "--state", state, *flags, status=2).stderr
    assert "16" in run("serve", "--state", state, status=2, env=os.environ | {"MAILSTENCIL_TOKEN": "short"}).stderr
    with served("--state", state, "--allow-host", "stencil.example", MAILSTENCIL_TOKEN=TOKEN) as app:
        app.get("/api/templates", status=401)
        app.get("/api/templates", status=401, Authorization="Bearer \xe9")
        assert app.get("/api/templates", Host="stencil.example", Authorization=f"Bearer {TOKEN}")


def test_nothing_below_k_is_shown_and_a_tried_mail_is_not_kept(tmp_path):
    below, tried = plant(1), plant(2)
    with Stencil(tmp_path / "state", Settings(k=3)) as stencil:
        template, *_ = (stencil.classify(mail(below, person, 0)).template for person in range(2))
    with served("--state", tmp_path / "state") as app:
        app.ask("POST", "/api/labels", {"template": template, "category": "purchase"})
        for path in ("classify", "inspect"):
            assert tried["subject"] in str(app.ask("POST", f"/api/{path}", mail(tried, 0, 0)))
        app.ask("POST", f"/api/teach?field=word&value={tried['leaf']}", mail(tried, 0, 0))
        app.get(f"/api/templates/{template}", status=404)
        asked = [route.path for route in ROUTES if route.method == "GET" and "{" not in route.path]
        shown = {path: app.raw("GET", path)[1] for path in asked}
    kept = shown | files(tmp_path / "state") | {"the log": app.log.encode()}
    assert leaks(traces(below), kept) == leaks(traces(tried), kept) == set()
