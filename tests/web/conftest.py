import pytest
from playwright.sync_api import sync_playwright

from tests.support import call, program
from tests.web.serving import DESKTOP

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    """The test fails if the page's script raises, breaks its policy, or asks anything but its own origin."""
    page, origins, errors = browser.new_page(viewport=DESKTOP), set(), []
    page.set_default_timeout(60_000)
    page.on("request", lambda request: origins.add(request.url.split("/")[2]))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda said: "Failed to load resource" in said.text or errors.append(said.text))
    yield page
    page.close()
    assert (len(origins), errors) == (1, [])


@pytest.fixture(scope="session")
def generated_state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    call("generate", "--count", 700, "-o", folder / "in.mbox")
    call("classify", folder / "in.mbox", "--state", folder / "state", "--k", 8, "--no-ocr", "-o", folder / "out.jsonl")
    return folder / "state"
