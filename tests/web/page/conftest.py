import shutil
from urllib.parse import urlencode

import pytest

sync_api = pytest.importorskip("playwright.sync_api")

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"

sync_api.expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture
def visit(browser, site):
    """Opens the page. It must raise no error, break no policy and ask no other server for anything."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message))
    page.on("request", lambda request: request.url.startswith((site.address, "blob:")) or faults.append(request))

    def visit(size=(1280, 720), **query):
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.goto(f"{site.address}/?{urlencode(query)}")
        return page

    yield visit
    page.close()
    assert not faults
