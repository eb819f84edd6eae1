"""Headless browsers, which must be on the path."""

import shutil

import pytest
from pages import DOWNLOADS
from playwright.sync_api import expect, sync_playwright

# The limit is only there to end a test that would hang.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def launch(request, playwright):
    """What starts the browser on a profile's folder."""
    path = shutil.which(request.param)
    if request.param == "chromium":
        engine, options = playwright.chromium, {"args": ["--disable-background-networking"]}
    else:
        engine, options = playwright.firefox, {"channel": "moz-firefox"}
    return lambda profile: engine.launch_persistent_context(
        profile, executable_path=path, downloads_path=DOWNLOADS.name, **options
    )


@pytest.fixture(scope="module")
def browser(launch, tmp_path_factory):
    with launch(tmp_path_factory.mktemp("profile")) as context:
        yield context


@pytest.fixture
def tab(browser):
    """What opens a tab, in which no script may fail and nothing may be fetched from elsewhere."""
    pages, faults = [], []

    def check(request):
        if not request.url.startswith(("file:", "data:", "blob:", "http://127.0.0.1:")):
            faults.append(request.url)

    def open_tab(address):
        page = browser.new_page()
        page.set_viewport_size({"width": 1280, "height": 900})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", check)
        page.goto(address if isinstance(address, str) else address.as_uri())
        pages.append(page)
        return page

    yield open_tab
    for page in pages:
        if not page.is_closed():
            page.evaluate("localStorage.clear()")
            page.close()
    assert faults == []
