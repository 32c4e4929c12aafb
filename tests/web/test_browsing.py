"""The template browser in Chromium. The report and the app share it, so each test runs on both."""

import re
from contextlib import ExitStack

import msgspec
import pytest
from playwright.sync_api import expect

from mailstencil.schemas import Entry
from mailstencil.streams.report.page import render
from tests.support import call, lines
from tests.web.serving import PHONE, serving_entries


@pytest.fixture(params=["report", "app"])
def show(request, page, tmp_path):
    """Opens the browser on some entries, at an address."""
    with ExitStack() as stack:

        def opened(entries, address=""):
            if request.param == "app":
                page.goto(stack.enter_context(serving_entries(entries)).url + address)
            else:
                (tmp_path / "page.html").write_text(render(entries), encoding="utf-8")
                page.goto((tmp_path / "page.html").as_uri() + address)
            return page

        yield opened


def shown(page):
    return page.locator("#detail .id")


def many(count=450):
    return [Entry(template=f"a-{n:04}", subject=f"News {n}", mails=1000 - n, sample=["Hello"]) for n in range(count)]


def test_browsing_the_generated_stream(show, generated_state, tmp_path):
    call("report", "--state", generated_state, "-o", tmp_path / "written.html")
    catalogue = msgspec.convert(lines("templates", "--state", generated_state), list[Entry])
    assert (tmp_path / "written.html").read_text(encoding="utf-8") == render(catalogue)
    entries = [entry for entry in catalogue if not entry.merged_into]
    page = show(catalogue)
    listed = page.locator("#list a")
    expect(listed).to_have_count(len(entries))
    expect(page.locator("#totals")).to_contain_text(f"{sum(entry.mails for entry in entries):,} mails")
    expect(page.locator("#categories i")).to_have_count(len({entry.category for entry in entries}))
    expect(page.locator("#grains b").last).to_have_text(str(len(entries)))
    expect(page.locator("#traffic .columns > div")).to_have_count(len({day for one in entries for day in one.traffic}))

    purchases = [entry for entry in entries if entry.category == "purchase"]
    page.get_by_label("Category").select_option("purchase")
    expect(listed).to_have_count(len(purchases))
    receipt = next(entry for entry in purchases if "total" in entry.fields and "{money}" in "".join(entry.sample))
    page.locator(f'#list a[data-template="{receipt.template}"]').click()
    expect(shown(page)).to_have_text(receipt.template)
    expect(page.locator("#detail .sample mark", has_text="{money}").first).to_be_visible()
    expect(page.locator("#detail .chip")).to_have_text([*receipt.reasons, *receipt.fields])
    expect(page.locator("#detail")).to_contain_text(re.compile("To correct it|Label it"))

    page.get_by_label("Search").fill("zzzz")
    expect(page.locator("#detail")).to_have_text("No template matches.")
    expect(page.locator("#traffic-title")).to_have_text("Traffic")


ENTRIES = [
    Entry(
        template="a-01", domain="shop.example", subject="Your purchase *", mails=90, category="purchase", confidence=0.9
    ),
    Entry(template="b-02", sender_name="Chase Bank", subject="Statement", mails=5, category="finance", confidence=0.4),
    Entry(template="c-03", subject="Une réduction de *", mails=50, offer=True, confidence=0.7, extraction_success=0.9),
    Entry(
        template="a-04",
        domain="shop.example",
        subject="Order * has shipped",
        mails=9,
        confidence=1,
        extraction="failing",
    ),
    Entry(template="d-05", subject="*", sample=["{text}", "Your code is {id}"], mails=2, confidence=1),
    Entry(template="d-06", subject="", sample=["Straße gesperrt"], mails=1, confidence=1),
]


def test_searching_filtering_and_sorting(show):
    page = show(ENTRIES)
    for address, expected in {
        "q=chase": "b-02 a-01",
        "q=REDUCTION": "c-03",
        "q=strasse": "d-06",
        "q=Fwd:+Order+L-2348664+has+shipped!": "a-04",
        "domain=shop.example": "a-01 a-04",
        "offers=true": "c-03",
        "sort=confidence&q=e": "b-02 c-03 a-01 a-04 d-05 d-06",
        "sort=health": "a-04 c-03 a-01 b-02 d-05 d-06",
    }.items():
        page.evaluate("hash => { location.hash = hash }", address)
        expect(page).to_have_url(re.compile(f"template={expected[:4]}$"))
        assert page.eval_on_selector_all("#list a", "rows => rows.map(row => row.dataset.template)") == expected.split()
    expect(page.locator("#list a b").nth(4)).to_contain_text("Your code is")
    expect(page.locator("#list a b").nth(5)).to_contain_text("Straße gesperrt")


def test_the_address_names_what_is_shown_and_back_returns(show):
    page = show(ENTRIES)
    expect(shown(page)).to_have_text("a-01")
    page.get_by_label("Search").press_sequentially("order shipped")
    expect(page).to_have_url(re.compile(r"q=order\+shipped&template=a-04"))
    page.reload()
    expect(shown(page)).to_have_text("a-04")
    expect(page.get_by_label("Search")).to_have_value("order shipped")
    page.get_by_label("Offers only").check()
    expect(page.locator("#list a")).to_have_count(0)
    page.go_back()
    expect(page.get_by_label("Offers only")).not_to_be_checked()
    expect(shown(page)).to_have_text("a-04")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("")
    expect(page.locator("#list a")).to_have_count(len(ENTRIES))


def test_the_end_of_an_id_will_do_and_an_unknown_one_is_said(show):
    page = show(ENTRIES, "#-03")
    expect(shown(page)).to_have_text("c-03")
    for part, message in (("ffff", "no template in the catalogue has 'ffff'"), ("d-0", "2 templates have")):
        page.evaluate("hash => { location.hash = hash }", f"template={part}")
        expect(page.locator("#detail")).to_contain_text(message)


def test_the_chosen_row_is_in_view_and_the_sample_is_a_few_keys_away(show):
    page = show(many(), "#template=a-0150")
    row = page.locator("#list [aria-current]")
    expect(row).to_have_attribute("data-template", "a-0150")
    expect(row).to_be_in_viewport()
    row.press("ArrowDown")
    expect(shown(page)).to_have_text("a-0151")
    for _ in range(2):
        page.keyboard.press("Tab")
    expect(page.locator("#detail .sample")).to_be_focused()
    page.evaluate("location.hash = 'template=a-0449'")
    expect(row).to_have_attribute("data-template", "a-0449")
    expect(row).to_be_in_viewport()


def test_on_a_phone(show, page):
    page.set_viewport_size(PHONE)
    wide = Entry(
        template="b-1", subject="Receipt", mails=5000, sample=["\t".join(["Description", "Quantity", "{money}"] * 3)]
    )
    show([wide, *many(30)])
    page.locator("#list a").nth(1).click()
    expect(page.locator("#detail h2")).to_be_in_viewport()
    page.locator("#list a").first.click()
    expect(page.locator("#detail h2")).to_have_text("Receipt")
    expect(page.locator("#detail h2")).to_be_in_viewport()
    assert max(cell.bounding_box()["height"] for cell in page.locator(".sample p > span").all()) < 30
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_mail_text_stays_text(show):
    markup = "</script><!--<b id=made>bold</b><img src=picture.png> $data &amp;"
    entry = Entry(
        template="a-b", domain=markup, subject=markup, sample=[markup], category="__proto__", reasons=[markup]
    )
    page = show([entry])
    expect(page.locator("#detail h2")).to_have_text(markup)
    expect(page.locator("#detail .sample")).to_have_text(markup)
    expect(page.locator("#categories span")).to_have_text("__proto__")
    expect(page.locator("#made, img")).to_have_count(0)


def test_a_long_catalogue_over_years(show):
    page = show([Entry(template=f"a-{n}", mails=1, traffic={f"{2010 + n % 15}-05-01": 1}) for n in range(450)])
    expect(page.locator("#traffic-title")).to_have_text("Mail by year")
    for count in (400, 450):
        page.get_by_text("Show more").click()
        expect(page.locator("#list a")).to_have_count(count)
    expect(page.get_by_text("Show more")).to_be_hidden()


def test_a_link_to_a_template_follows_it_through_every_merge(show):
    entries = [
        Entry(template="a-1", merged_into="a-2"),
        Entry(template="a-2", merged_into="a-3"),
        Entry(template="a-3", mails=1),
        Entry(template="a-4", mails=2, split_from="a-1"),
    ]
    page = show(entries)
    page.locator("#detail a").click()
    expect(shown(page)).to_have_text("a-3")


def test_an_empty_catalogue_says_what_to_do(show):
    expect(show([]).locator("#detail")).to_contain_text("--k 1")
