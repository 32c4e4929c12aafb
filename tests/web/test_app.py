"""The web app in Chromium, as a person uses it: on a state folder, on a mailbox and on a real cluster."""

import re
import shutil

from playwright.sync_api import expect

from tests.learning.test_labels import held_state
from tests.support import ROOT, SECRET, lines
from tests.web.serving import DESKTOP, PHONE, served, ticket


def test_reviewing_from_the_keyboard(page, generated_state, tmp_path):
    state = shutil.copytree(generated_state, tmp_path / "state")
    first, second, third = lines("review", "--state", state, "--limit", 3)
    with served("--state", state) as app:
        page.goto(app.url + "#view=review")
        for entry, key in ((first, "4"), (second, "ArrowRight"), (third, "y")):
            expect(page.locator("#review .id")).to_have_text(entry["template"])
            page.keyboard.press(key)
        expect(page.locator("#review")).to_contain_text("Template 4 of")
        page.wait_for_function(
            "id => fetch(`api/templates/${id}`).then(r => r.json()).then(e => e.pinned)", arg=third["template"]
        )
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#review .id")).to_have_text(third["template"])
        expect(page.locator("#review")).to_contain_text("given by a person")
        page.keyboard.press("u")
        expect(page.locator("#said")).to_have_text("The label is removed.")

        page.get_by_role("link", name="Models").click()
        expect(page.locator("#models")).to_contain_text("in use")
    pinned = {entry["template"]: entry["category"] for entry in lines("templates", "--state", state) if entry["pinned"]}
    assert pinned == {first["template"]: "service"}


def test_promoting_a_held_version(page, tmp_path):
    held = held_state(tmp_path / "state")
    with served("--state", tmp_path / "state") as app:
        page.goto(app.url + "#view=models")
        row = page.get_by_role("row").filter(has_text=held["version"])
        expect(row).to_contain_text("earlier labels")
        expect(row).to_contain_text(f"{100 * held['accuracy']:g}%")
        row.get_by_role("button", name="Promote").click()
        expect(row).to_contain_text("in use")
    assert lines("models", "--state", tmp_path / "state")[-1]["current"]


def test_ones_own_mailbox_behind_a_token(page):
    token = "a-token-for-tests-only"
    with served(ROOT / "tests/summaries/mailboxes/en/inbox.mbox", "--k", 1, MAILSTENCIL_TOKEN=token) as app:
        page.goto(app.url + "#view=summaries")
        for typed in ("a-wrong-one", token):
            page.get_by_label("Token").fill(typed)
            page.keyboard.press("Enter")
            expect(page.locator("#ask, #view").filter(has_text=re.compile("Try again|Birchwell")).first).to_be_visible()
        row = page.locator("#summary tr", has_text="Birchwell")
        row.locator("summary").click()
        expect(row).to_contain_text("200.41 USD")
        expect(row.get_by_text("We have your order")).to_be_visible()
        page.get_by_role("button", name="coupons").click()
        page.go_back()
        expect(row).to_be_visible()

        page.get_by_role("link", name="Try a mail").click()
        page.get_by_label("Mail", exact=True).fill(
            ticket(3).decode().replace("Planned work\n", "<img src=x> 😀 A-77\n")
        )
        page.get_by_role("button", name="Read it").click()
        expect(page.locator(".mail p").first).to_have_text("<img src=x> 😀 A-77")
        page.locator(".mail").get_by_role("button", name="WK-48311").click()
        page.get_by_label("Field", exact=True).fill("job")
        page.get_by_role("button", name="Teach").click()
        expect(page.locator("#event tr", has_text="job")).to_contain_text("WK-48311")
        page.get_by_label("Mail file").set_input_files(
            {"name": "a.eml", "mimeType": "message/rfc822", "buffer": ticket(4)}
        )
        expect(page.locator(".mail mark.bound", has_text="WK-48348")).to_be_visible()
        page.locator("#lessons").get_by_role("button", name="Remove").click()
        expect(page.locator("#lessons")).to_have_count(0)
        page.get_by_role("button", name="Read it").click()
        expect(page.locator("#view [role=alert]")).to_contain_text("empty")


def test_a_label_and_a_named_slot_show_in_the_clusters_next_events(page, kafka):
    kafka.worker("--k", 5)
    kafka.send("raw", [*map(ticket, range(12)), b"\0"])
    [template] = {event["template"] for event in kafka.events(12)}
    with served(*kafka.flags, MAILSTENCIL_SECRET=SECRET) as app:
        rounds = [(DESKTOP, "event", "Job card", "job", "WK-48940"), (PHONE, "travel", "Cabinet", "cabinet", "C921X")]
        for number, (screen, category, caption, name, value) in enumerate(rounds):
            page.set_viewport_size(screen)
            page.goto(f"{app.url}#template={template}")
            page.locator("#detail").get_by_role("button", name=category, exact=True).click()
            expect(page.locator("#detail .tag")).to_have_text(category)
            page.locator("#detail .sample p", has_text=caption).get_by_role("button").click()
            page.get_by_label(re.compile("Name this")).fill(name)
            page.keyboard.press("Enter")
            expect(page.locator("#said")).to_have_text(f"This slot is now {name}.")
            kafka.send("raw", [(ticket(20 + number), {"headers": {"ref": name}})])
            [event] = (event for event in kafka.events(13 + number) if event["ref"] == name)
            assert (event["category"], event["fields"]["custom"][name]) == (category, value)

        def asked():
            return app.ask("POST", "/api/classify", ticket(30))

        kafka.wait_for(lambda: len(asked()["fields"].get("custom", ())) == 2, "the copy of the state")
        assert (asked()["template"], asked()["category"], len(kafka.read("raw"))) == (template, "travel", 15)
        app.ask("POST", "/api/classify?count=true", ticket(31))
        kafka.events(15)
        page.get_by_role("link", name="Dead letters").click()
        expect(page.locator("#letters tbody tr")).to_have_count(1)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
