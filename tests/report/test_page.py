"""The template browser, in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright

from mailstencil.schemas import Entry
from mailstencil.streams.report.page import render
from tests.support import program, records, run

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def show(browser):
    """Opens a file. The test fails if the page asks for anything more, or reports an error."""
    page, requests, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    yield lambda file: page.goto(file.as_uri()) and page
    page.close()
    assert (len(requests), errors) == (1, [])


def test_browsing_the_generated_stream(show, tmp_path):
    run("generate", "--count", 1200, "-o", tmp_path / "in.mbox")
    run("classify", tmp_path / "in.mbox", "--state", tmp_path / "state", "--k", 10)
    run("report", "--state", tmp_path / "state", "-o", tmp_path / "page.html")
    entries = [entry for entry in records("templates", "--state", tmp_path / "state") if not entry["merged_into"]]
    page = show(tmp_path / "page.html")
    listed = page.locator("#list a")
    expect(listed).to_have_count(len(entries))
    expect(page.locator("#totals")).to_contain_text(f"{sum(entry['mails'] for entry in entries):,} mails")
    expect(page.locator("#categories i")).to_have_count(len({entry["category"] for entry in entries}))
    expect(page.locator("#grains b").last).to_have_text(str(len(entries)))
    expect(page.locator("#traffic .columns > div")).to_have_count(len({d for e in entries for d in e["traffic"]}))

    purchases = [entry for entry in entries if entry["category"] == "purchase"]
    page.get_by_label("Category").select_option("purchase")
    expect(listed).to_have_count(len(purchases))
    receipt = next(entry for entry in purchases if "total" in entry["fields"] and "{money}" in "".join(entry["sample"]))
    page.locator(f'#list a[href="#{receipt["template"]}"]').click()
    expect(page.locator("#detail code")).to_have_text(receipt["template"])
    expect(page.locator("#detail .sample mark", has_text="{money}").first).to_be_visible()
    expect(page.locator("#detail .chip")).to_have_text([*receipt["fields"], *receipt["reasons"]])

    page.get_by_label("Search").fill(receipt["subject"].replace("*", " ").upper())
    assert 0 < listed.count() < len(purchases)
    page.get_by_label("Search").fill("zzzz")
    expect(page.locator("#detail")).to_have_text("No template matches.")
    expect(page.locator("#traffic-title")).to_have_text("Traffic")


def test_mail_text_stays_text(show, tmp_path):
    markup = "</script><!--<b id=made>bold</b><img src=picture.png> $data &amp;"
    entry = Entry(template="a-b", domain=markup, subject=markup, sample=[markup], category=markup, reasons=[markup])
    (tmp_path / "page.html").write_text(render([entry]), encoding="utf-8")
    page = show(tmp_path / "page.html")
    expect(page.locator("#detail h2")).to_have_text(markup)
    expect(page.locator("#detail .sample")).to_have_text(markup)
    expect(page.locator("#made, img")).to_have_count(0)


def test_a_long_catalogue_over_years(show, tmp_path):
    entries = [Entry(template=f"a-{n}", mails=1, traffic={f"{2010 + n % 15}-05-01": 1}) for n in range(450)]
    (tmp_path / "page.html").write_text(render(entries), encoding="utf-8")
    page = show(tmp_path / "page.html")
    expect(page.locator("#traffic-title")).to_have_text("Mail by year")
    for count in (400, 450):
        page.get_by_text("Show more").click()
        expect(page.locator("#list a")).to_have_count(count)
    expect(page.get_by_text("Show more")).to_be_hidden()


def test_a_link_to_a_template_follows_it_through_every_merge(show, tmp_path):
    entries = [
        Entry(template="a-1", merged_into="a-2"),
        Entry(template="a-2", merged_into="a-3"),
        Entry(template="a-3", mails=1),
        Entry(template="a-4", mails=2, split_from="a-1"),
    ]
    (tmp_path / "page.html").write_text(render(entries), encoding="utf-8")
    page = show(tmp_path / "page.html")
    page.locator("#detail a").click()
    expect(page.locator("#detail code")).to_have_text("a-3")


def test_an_empty_catalogue_says_what_to_do(show, tmp_path):
    (tmp_path / "page.html").write_text(render([]), encoding="utf-8")
    expect(show(tmp_path / "page.html").locator("#detail")).to_contain_text("--k 1")
