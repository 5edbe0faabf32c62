"""A report in Chromium. A test fails if the page logs an error or reaches for the network."""

import pytest

from support.browser import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def browse(browser):
    faults = []
    pages = []

    def open_page(path, address="", **context):
        page = browser.new_page(offline=True, **context)
        page.set_default_timeout(10_000)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
        page.goto(f"{path.as_uri()}#{address}")
        page.evaluate("dataReady")
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
