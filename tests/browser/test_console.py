import re
import time
from contextlib import closing

import pytest
from playwright.sync_api import expect

from gatewatch_services.alerts.api.access import Door
from gatewatch_services.alerts.api.server import serving
from gatewatch_services.alerts.service import AlertService
from infra.local.servers import free_port
from tests.browser.scenes import jump
from tests.services.alerts.helpers import AWKWARD, feed, heartbeat, make_site, status
from tests.support import eventually

SHADES = """(canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width || 1, canvas.height || 1);
    return new Set(new Uint32Array(data.buffer)).size;
}"""
OVERFLOW = """() => [...document.querySelectorAll("html, main, .detail, .scroller, .segments")]
    .filter((element) => element.scrollWidth > element.clientWidth + 1).map((element) => element.className)"""


def sign_in(page, password, name="admin"):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def enter(page, station, name="admin"):
    page.goto(f"{station.address}/#code={station.door.new_link(name)}")
    expect(page.locator(".link")).to_have_text("Live")


def go_to(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def opened(page, alert_id):
    expect(page.locator(".row[aria-current]")).to_have_attribute("data-id", alert_id)
    expect(page.get_by_label("Skeleton replay")).to_be_visible()


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_an_inspectors_round(page, station, screen, tmp_path):
    service, ledger = station.service, station.service.store.ledger

    def look(name):
        page.screenshot(path=tmp_path / f"{screen}-{name}.png")
        assert page.evaluate(OVERFLOW) == []

    page.goto(station.address)
    sign_in(page, "not the password")
    expect(page.get_by_role("alert")).to_have_text("Wrong name or password.")
    look("sign-in")
    sign_in(page, station.password)
    expect(page.locator(".link")).to_have_text("Live")

    alert_id = jump(service)
    page.get_by_role("link", name=re.compile("Jumped over gate-1")).click()
    expect(page.locator(".reason")).to_contain_text("Went over the 0.90 m barrier")
    expect(page.locator(".opinion")).to_contain_text("swift")
    for label in ("Skeleton replay", "Infrared clip"):
        eventually(lambda label=label: page.get_by_label(label).evaluate(SHADES) > 20)
    slider = page.get_by_label("Position in the clip")
    expect(slider).not_to_have_value(slider.input_value())
    look("alert")

    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator(".row")).to_have_count(0)
    assert (ledger.alert(alert_id).status, ledger.alert(alert_id).label) == ("dismissed", "normal")

    feed(service, heartbeat(time.time()), status(time.time(), live=True, fault="it has been knocked"))
    go_to(page, "Station")
    expect(page.get_by_role("row", name="cam-1")).to_contain_text("Moved")
    page.get_by_role("group", name="Mode of gate-2").get_by_role("button", name="Maintenance").click()
    expect(page.locator(".banner")).to_contain_text(
        "gate-2 is in maintenance mode: alerts there are withheld"
    )
    look("station")

    jump(service, "gate-2")
    ledger.review(jump(service), "confirmed", "ada")
    go_to(page, "Alerts")
    page.get_by_role("button", name="Withheld").click()
    page.get_by_role("link", name=re.compile("Jumped over gate-2")).click()
    expect(page.locator(".reason")).to_have_text("The gate is in maintenance mode.")
    expect(page.get_by_role("button", name="Confirm")).to_have_count(0)

    go_to(page, "Charts")
    expect(page.locator(".figure")).to_have_text(["3", "1", "33.3%", "50%"])
    expect(page.locator(".column i")).to_have_count(1)
    expect(page.get_by_role("img", name=re.compile(r"gate-1, \d+:00: 1 evasion"))).to_have_count(1)
    look("charts")


def test_one_key_reviews_the_open_alert_whatever_arrives_meanwhile(page, station):
    ledger = station.service.store.ledger
    third, second, first = (jump(station.service, seconds_ago=age) for age in (30, 20, 10))
    enter(page, station)
    opened(page, first)
    page.keyboard.press("j")
    opened(page, second)
    newest = jump(station.service)
    expect(page.locator(".row")).to_have_count(4)
    page.keyboard.press("n")
    page.keyboard.type("dark coat")
    page.keyboard.press("Escape")
    page.keyboard.press("c")
    opened(page, third)
    page.keyboard.press("e")
    opened(page, first)
    outcomes = [(alert.label, alert.note) for alert in map(ledger.alert, (newest, first, second, third))]
    assert outcomes == [(None, None), (None, None), ("jump_over", "dark coat"), ("exempt", None)]


def test_names_and_notes_stay_text_on_every_page(page, station):
    alert_id = jump(station.service, AWKWARD)
    station.service.store.ledger.review(alert_id, "acknowledged", "ada", note=AWKWARD)
    enter(page, station)
    expect(page.locator("blockquote")).to_have_text(AWKWARD)
    for name in ("Alerts", "Station", "Charts", "Admin"):
        go_to(page, name)
        expect(page.locator(f".page.{name.lower()}")).to_contain_text(AWKWARD)
        expect(page.locator("main img")).to_have_count(0)
        assert page.evaluate(OVERFLOW) == []


def test_an_admin_adds_a_viewer_who_can_look_but_not_judge(page, station):
    alert_id = jump(station.service)
    enter(page, station)
    go_to(page, "Admin")
    page.get_by_label("Name").first.fill("vera")
    page.keyboard.press("Enter")
    password = page.locator(".secret code").inner_text()
    go_to(page, "Account")
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, password, "vera")
    go_to(page, "Alerts")
    opened(page, alert_id)
    expect(page.get_by_role("button", name="Confirm")).to_have_count(0)
    expect(page.get_by_role("link", name="Admin")).to_have_count(0)
    station.service.store.accounts.remove("users", "vera", "admin")
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()


def test_the_feed_catches_up_after_the_service_restarts(page, tmp_path):
    site, door = make_site(tmp_path, port=free_port()), Door()
    with closing((service := AlertService(site)).store), serving(service, door) as address:
        page.goto(f"{address}/#code={door.new_link('admin')}")
        expect(page.locator(".link")).to_have_text("Live")
    expect(page.locator(".link")).to_have_text("Reconnecting")
    with closing((service := AlertService(site)).store):
        missed = jump(service)
        with serving(service):
            opened(page, missed)
            expect(page.locator(".link")).to_have_text("Live")
