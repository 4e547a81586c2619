"""The real console in Chromium. Screenshots are left in pytest's temporary folder."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from gatewatch_services.alerts.api.access import Door
from gatewatch_services.alerts.api.server import serving
from gatewatch_services.alerts.service import AlertService
from tests.browser.scenes import with_infrared
from tests.services.alerts.helpers import make_site

OFFLINE = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
             --disable-component-update --disable-sync"""
SCREENS = {
    "desktop": {"viewport": {"width": 1360, "height": 820}},
    "phone": {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True},
}
PATIENCE_MS = 60_000


def pytest_itemcollected(item):
    if Path(__file__).parent in item.path.parents:
        item.add_marker(pytest.mark.browser)


# Not for the session: Playwright holds an event loop on this thread for as long as it is open.
@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert path, "these tests need chromium on the PATH: run `make programs`"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE.split())


@pytest.fixture
def station(tmp_path):
    service, door = AlertService(make_site(tmp_path)), Door()
    with service.working(with_infrared), serving(service, door) as address:
        password = service.password_file.read_text().strip()
        yield SimpleNamespace(service=service, address=address, password=password, door=door)


@pytest.fixture
def screen():
    return "desktop"


@pytest.fixture
def page(browser, screen):
    """Fails the test if a script throws, the page breaks its own policy, or anything is fetched from afar."""
    with browser.new_context(**SCREENS[screen]) as context:
        page, troubles = context.new_page(), []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", troubles.append)
        page.on(
            "console", lambda message: "Security Policy" in message.text and troubles.append(message.text)
        )
        page.on(
            "request",
            lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or troubles.append(sent),
        )
        yield page
    assert not troubles
