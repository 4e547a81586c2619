import csv
import io
import json
from pathlib import Path

import httpx
import jsonschema
import pytest
from cloudevents.core.formats.json import JSONFormat
from hypothesis import given
from hypothesis import strategies as st

from gatewatch_services.alerts.api.server import serving
from gatewatch_services.alerts.records import Account
from gatewatch_services.alerts.spreadsheet import as_text
from tests.services.alerts.helpers import AWKWARD, feed, filmed, heartbeat, raise_alert, status, verdict


def ids(response):
    assert response.status_code == 200, response.text
    return [item["id"] for item in response.json()]


def events_of(lines):
    """Pairs of the stream's id and the event."""
    fields = {}
    for line in lines:
        key, _, value = line.partition(": ")
        fields[key] = value
        if not line:
            if "data" in fields:
                yield int(fields["id"]), json.loads(fields["data"])
            fields = {}


def test_pages_neither_skip_nor_repeat_while_alerts_arrive(service, admin):
    expected = [raise_alert(service, when, gate=gate) for when in range(5) for gate in ("gate-1", "gate-2")]
    seen, query = [], {"limit": 3}
    while page := ids(admin.get("/api/alerts", params=query)):
        seen += page
        query["before"] = page[-1]
        raise_alert(service, 100 + len(seen))
    assert seen == expected[::-1]


@pytest.mark.parametrize(
    ("query", "times"),
    [
        ({}, [3, 2, 1]),
        ({"gate": "gate-2"}, [2]),
        ({"gate": AWKWARD}, [3]),
        ({"alert": "sneak_under"}, [2]),
        ({"status": ["withheld", "confirmed"]}, [4, 1]),
        ({"since": 2, "until": 3}, [2]),
        ({"text": "RED coat"}, [1]),
        ({"text": "100%"}, [1]),
        ({"text": "_"}, []),
        ({"text": "' OR 1=1 --"}, []),
    ],
)
def test_search(service, admin, query, times):
    feed(
        service,
        verdict(1),
        verdict(2, "sneak_under", "gate-2"),
        verdict(3, gate=AWKWARD),
        verdict(4, stature=1),
    )
    service.store.ledger.review("p0-1.000", "confirmed", "ada", note="red coat, 100% sure")
    assert [alert["time"] for alert in admin.get("/api/alerts", params=query).json()] == times


def test_a_misspelt_filter_is_refused_not_ignored(admin):
    response = admin.get("/api/alerts", params={"gates": "gate-1"})
    assert response.status_code == 422
    assert "gates" in response.json()["detail"]


def test_reviews_move_the_counts_and_are_audited(service, admin):
    first, second = raise_alert(service, 1), raise_alert(service, 2)
    assert admin.post(f"/api/alerts/{first}/acknowledge").json()["status"] == "acknowledged"
    assert admin.post(f"/api/alerts/{first}/acknowledge").status_code == 409
    assert admin.post(f"/api/alerts/{first}/dismiss", json={"note": "unsure"}).json()["label"] == "unclear"
    confirmed = admin.post(f"/api/alerts/{first}/confirm", json={"label": "sneak_under"}).json()
    assert (confirmed["label"], confirmed["note"], confirmed["reviewer"]) == (
        "sneak_under",
        "unsure",
        "token:admin",
    )
    for _ in range(2):
        admin.post(f"/api/alerts/{second}/dismiss", json={"label": "normal"})
    (totals,) = admin.get("/api/counts", params={"by": ["gate", "hour"]}).json()
    assert [totals[key] for key in ("gate", "passages", "jump_over", "dismissed")] == ["gate-1", 2, 1, 1]
    assert admin.get("/api/counts/reviews").json() == [{"alert": "jump_over", "confirmed": 1, "dismissed": 1}]
    trail = admin.get("/api/audit", params={"target": first}).json()
    assert [entry["action"] for entry in trail] == ["confirmed", "dismissed", "acknowledged"]


def test_withheld_and_unknown_alerts_cannot_be_reviewed(service, admin):
    assert admin.post(f"/api/alerts/{raise_alert(service, 1, stature=1)}/confirm").status_code == 409
    assert admin.post("/api/alerts/nobody/confirm").status_code == 404


def test_viewing_evidence_is_audited(service, admin):
    alert_id = raise_alert(service, 5)
    assert admin.get(f"/api/alerts/{alert_id}/evidence", params={"replay": False}).json()["infrared_pending"]
    assert admin.get(f"/api/alerts/{alert_id}/infrared").status_code == 404
    service.store.evidence.collect(filmed)
    assert len(admin.get(f"/api/alerts/{alert_id}/evidence").json()["replay"]["person"]) == 32
    film = admin.get(f"/api/alerts/{alert_id}/infrared")
    assert [frame["time"] for frame in film.json()["frames"]] == pytest.approx([-1, 0, 0.45])
    assert film.headers["cache-control"] == "no-store"
    trail = admin.get("/api/audit", params={"target": alert_id}).json()
    assert [entry["action"] for entry in trail] == ["viewed infrared", "viewed skeleton"]


def test_text_stays_text_in_the_csv(service, admin):
    admin.post(f"/api/alerts/{raise_alert(service, 5, gate=AWKWARD)}/confirm", json={"note": AWKWARD})
    (row,) = csv.DictReader(io.StringIO(admin.get("/api/alerts.csv").content.decode("utf-8-sig"), newline=""))
    assert row["gate"] == row["note"] == f"'{AWKWARD}"
    assert (row["time"], row["confidence"]) == ("1970-01-01T00:00:05.000+00:00", "0.99")


@given(st.text(" \t\r\n=+-@'a1", max_size=5))
def test_no_cell_starts_a_formula(text):
    cell = as_text(text)
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert cell in (text, f"'{text}")


def test_fares_over_http_are_all_or_nothing_and_safe_to_repeat(service, client_as):
    controller = client_as("controller")
    paid = {"station": "riverside", "gate": "gate-1", "time": "1970-01-01T01:00:09.250+01:00"}
    for wrong, cause in (({"gate": "gate-9"}, "no gate 'gate-9'"), ({"station": "x"}, "riverside")):
        assert cause in controller.post("/api/fares", json=[paid, paid | wrong]).json()["detail"]
    assert (
        "time zone"
        in controller.post("/api/fares", json=paid | {"time": "2027-01-01T08:00"}).json()["detail"]
    )
    assert controller.post("/api/fares", json=paid).json() == {"accepted": 1, "repeats": 0}
    assert controller.post("/api/fares", json=[paid]).json() == {"accepted": 0, "repeats": 1}
    feed(service, verdict(10, "normal"), verdict(11, "normal"), heartbeat(30), status(30))
    assert [passage["alert"] for passage in client_as("viewer").get("/api/passages").json()] == [
        "tailgate",
        None,
    ]


def test_modes_change_together_or_not_at_all(admin):
    def modes():
        return [gate["mode"] for gate in admin.get("/api/station").json()["gates"]]

    assert admin.put("/api/modes", json={"gates": ["gate-1", "gate-9"], "mode": "open"}).status_code == 404
    assert modes() == ["normal"] * 3
    admin.put("/api/modes", json={"gates": ["gate-1", AWKWARD], "mode": "open"})
    assert modes() == ["open", "normal", "open"]


def test_every_event_is_a_cloud_event_that_fits_the_published_schema(service, admin):
    admin.post(f"/api/alerts/{raise_alert(service, 1)}/confirm")
    admin.put("/api/modes", json={"gates": ["gate-1"], "mode": "open"})
    feed(service, verdict(2), status(2, fault="knocked"))
    feed(service, status(3))
    schema = admin.get("/api/events/schema").json()
    assert schema == json.loads((Path(__file__).parents[3] / "docs/event.schema.json").read_text("utf-8"))
    stream = admin.get("/api/events", params={"after": 0, "follow": False})
    events = [event for _, event in events_of(stream.iter_lines())]
    assert len({event["type"] for event in events}) == 6
    for event in events:
        jsonschema.validate(event, schema)
        assert JSONFormat().read(None, json.dumps(event)).get_id() == event["id"]


def test_the_stream_is_live_resumes_and_ends_with_its_credential(service):
    token = service.store.accounts.add_token(Account(name="wall", role="viewer"), "test")
    raise_alert(service, 1)
    headers = {"authorization": f"Bearer {token}"}
    with serving(service) as address, httpx.Client(base_url=address, headers=headers, timeout=60) as client:
        with client.stream("GET", "/api/events") as stream:
            lines = stream.iter_lines()
            next(lines)
            second = raise_alert(service, 2)
            seq, event = next(events_of(lines))
            assert event["id"] == second
        missed = raise_alert(service, 3)
        with client.stream("GET", "/api/events", headers={"last-event-id": str(seq)}) as stream:
            events = events_of(stream.iter_lines())
            assert next(events)[1]["id"] == missed
            service.store.accounts.remove("tokens", "wall", "test")
            raise_alert(service, 4)
            assert list(events) == []
