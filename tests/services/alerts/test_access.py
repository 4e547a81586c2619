import ssl
import time

import httpx
import pytest
from fastapi.testclient import TestClient

from gatewatch_services.alerts.api import MAX_BODY_BYTES, access
from gatewatch_services.alerts.api.server import serving
from gatewatch_services.alerts.store.accounts import SESSION_SECONDS
from tests.services.alerts.helpers import make_site, raise_alert

OPEN = {"GET /health", "POST /api/session", "POST /api/session/link"}
ANYONE = {"GET /api/session", "DELETE /api/session", "GET /api/events/schema", "GET /openapi.json"}
VIEWER = ANYONE | {
    *(f"GET /api/{path}" for path in ("alerts", "alerts.csv", "passages", "station", "events", "counts")),
    *("GET /api/counts/reviews", "GET /api/alerts/{alert_id}", "GET /api/alerts/{alert_id}/evidence"),
    "PUT /api/session/password",
}
REVIEWER = VIEWER | {
    *(f"POST /api/alerts/{{alert_id}}/{action}" for action in ("acknowledge", "confirm", "dismiss")),
    *("GET /api/alerts/{alert_id}/infrared", "PUT /api/modes"),
}
CONTROLLER = ANYONE | {"POST /api/fares", "PUT /api/modes"}
CONSOLE = {access.CONSOLE_HEADER: "1"}


def admitted(app, client, alert_id):
    """Every route that the client gets past the door of."""
    paths = app.openapi()["paths"] | {"/openapi.json": ["get"]}
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods} - OPEN

    def status(route):
        method, path = route.format(alert_id=alert_id, kind="users", name="ada").split()
        return client.request(
            method, path, params={"follow": False} if path == "/api/events" else {}
        ).status_code

    return {route for route in routes if status(route) not in (401, 403)}


@pytest.fixture
def credentials(service):
    return {"name": "admin", "password": service.password_file.read_text().strip()}


@pytest.fixture
def browser(app, credentials):
    client = TestClient(app)
    client.post("/api/session", json=credentials).raise_for_status()
    return client


@pytest.mark.parametrize("headers", [{}, {"authorization": "Bearer gw_wrong"}])
def test_no_route_but_health_and_sign_in_answers_without_a_credential(app, service, headers):
    stranger = TestClient(app, headers=headers)
    assert admitted(app, stranger, raise_alert(service, 1)) == set()
    assert stranger.get("/health").json() == {"status": "ok"}
    assert "riverside" not in stranger.get("/").text


@pytest.mark.parametrize(
    ("role", "routes"), [("viewer", VIEWER), ("reviewer", REVIEWER), ("controller", CONTROLLER)]
)
def test_each_role_gets_its_routes_and_no_others(app, service, client_as, role, routes):
    assert admitted(app, client_as(role), raise_alert(service, 1)) == routes


def test_over_tls_the_cookie_is_out_of_scripts_and_other_sites_reach(
    start, tmp_path, credentials, certificate
):
    with serving(start(make_site(tmp_path, tls_certificate=certificate))) as address:
        trust = ssl.create_default_context(cafile=certificate)
        response = httpx.post(f"{address}/api/session", json=credentials, verify=trust, timeout=60)
    cookie = response.headers["set-cookie"]
    assert {"httponly", "samesite=strict", "secure"} <= set(cookie.lower().split("; "))


def test_another_site_cannot_use_a_session(service, browser, credentials):
    path = f"/api/alerts/{raise_alert(service, 1)}/confirm"
    assert browser.post(path).status_code == 403
    for origin in ("cross-site", "same-site"):
        assert browser.post(path, headers=CONSOLE | {"sec-fetch-site": origin}).status_code == 403
        assert (
            browser.post("/api/session", json=credentials, headers={"sec-fetch-site": origin}).status_code
            == 403
        )
    assert browser.post(path, headers=CONSOLE | {"sec-fetch-site": "same-origin"}).status_code == 200


def test_failed_sign_ins_are_limited_by_address(app, credentials, monkeypatch):
    guesser = TestClient(app, client=("192.0.2.1", 1))
    statuses = [
        guesser.post("/api/session", json=credentials | {"password": "no"}).status_code for _ in range(6)
    ]
    assert statuses == [401] * 5 + [429]
    assert int(guesser.post("/api/session", json=credentials).headers["retry-after"]) > 0
    assert TestClient(app, client=("192.0.2.2", 1)).post("/api/session", json=credentials).status_code == 200
    monkeypatch.setattr(access, "ATTEMPT_WINDOW", -1)
    assert guesser.post("/api/session", json=credentials).status_code == 200


def test_a_link_signs_in_once(app):
    body = {"code": app.state.door.new_link("admin")}
    assert [TestClient(app).post("/api/session/link", json=body).status_code for _ in range(2)] == [200, 401]


def test_a_session_ends_with_sign_out_or_its_time(app, browser, monkeypatch):
    copy, now = TestClient(app, cookies=dict(browser.cookies)), time.time()
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda: now + SESSION_SECONDS + 1)
        assert copy.get("/api/session").status_code == 401
    assert copy.get("/api/session").status_code == 200
    browser.delete("/api/session", headers=CONSOLE)
    assert copy.get("/api/session").status_code == 401


def test_a_new_password_ends_other_sessions_and_the_first_passwords_file(app, service, browser, credentials):
    other = TestClient(app, cookies=dict(browser.cookies))
    change = {"old": credentials["password"], "new": "too short"}
    refusal = browser.put("/api/session/password", json=change, headers=CONSOLE)
    assert refusal.status_code == 422
    assert change["old"] not in refusal.text
    browser.put("/api/session/password", json=change | {"new": "a much longer one"}, headers=CONSOLE)
    assert [client.get("/api/session").status_code for client in (browser, other)] == [200, 401]
    assert other.post("/api/session", json=credentials).status_code == 401
    assert not service.password_file.exists()


def test_admins_manage_accounts_but_cannot_remove_the_last_admin(app, admin):
    password = admin.put("/api/accounts/users/ada", json={"role": "reviewer"}).json()["secret"]
    ada = TestClient(app)
    assert ada.post("/api/session", json={"name": "Ada", "password": password}).json()["role"] == "reviewer"
    assert admin.delete("/api/accounts/users/admin").status_code == 409
    assert admin.put("/api/accounts/users/admin", json={"role": "viewer"}).status_code == 409
    assert admin.delete("/api/accounts/users/ada").status_code == 204
    assert ada.get("/api/session").status_code == 401
    assert admin.get("/api/accounts/users").json() == [{"name": "admin", "role": "admin"}]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b" " * (MAX_BODY_BYTES + 1), 413),
        (iter([b" " * MAX_BODY_BYTES] * 2), 413),
        (b"[" * 100_000, 400),
        (b'{"name": "\\ud800", "password": NaN}', 422),
    ],
    ids=["large", "large in chunks", "deep", "not text"],
)
def test_bad_bodies_are_refused(app, body, status):
    response = TestClient(app).post(
        "/api/session", content=body, headers={"content-type": "application/json"}
    )
    assert response.status_code == status
