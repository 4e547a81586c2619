import sqlite3
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewatch.messages import MessageError
from gatewatch_services.alerts import cameras
from gatewatch_services.alerts.service import AlertService
from gatewatch_services.alerts.store.ledger import Search
from gatewatch_services.runtime import metrics
from tests.services.alerts.helpers import fare, feed, heartbeat, make_site, raise_alert, status, verdict

TRAFFIC = [
    *(fare(9.5), verdict(10, "normal"), verdict(11, "normal"), heartbeat(12), status(12)),
    *(verdict(14), fare(19), verdict(20, "normal"), verdict(21, "jump_over", stature=1.0), status(22)),
    *(verdict(30, "normal"), heartbeat(31), status(31), heartbeat(60), status(60)),
]
RULINGS = [
    (10, None, None),
    (11, "tailgate", None),
    (14, "jump_over", None),
    (20, None, None),
    (21, None, "jump_over"),
    (30, "unpaid", None),
]


def rulings(service):
    rows = service.store.database.rows("SELECT time, alert, withheld FROM passages ORDER BY time")
    return [tuple(row) for row in rows]


def events(service, event_type):
    return [
        event for event in service.store.outbox.after(0, 1000) if f'"gatewatch.{event_type}"' in event.body
    ]


@given(st.lists(st.tuples(st.integers(0, len(TRAFFIC)), st.integers(0, 3)), max_size=3))
def test_crashes_and_replays_at_any_point_change_nothing(tmp_path_factory, crashes):
    site = make_site(tmp_path_factory.mktemp("store"))
    for saved, unsaved in [*crashes, (len(TRAFFIC), 0)]:
        service = AlertService(site)
        for message in TRAFFIC[:saved]:
            feed(service, message)
        for message in TRAFFIC[saved : saved + unsaved]:
            service.referee.take(message)
        outcome = rulings(service), len(events(service, "alert.raised"))
        service.store.close()
    assert outcome == (RULINGS, 3)


def test_a_verdict_that_waits_for_its_fare_survives_a_crash_with_its_skeleton(start):
    feed(start(), fare(9.5), verdict(10, "normal"), verdict(11, "normal"))
    service = start()
    assert rulings(service) == [(10, None, None)]
    feed(service, heartbeat(30), status(30))
    assert rulings(service)[1] == (11, "tailgate", None)
    assert service.store.evidence.skeleton("p0-11.000") is not None
    assert not service.store.database.rows("SELECT * FROM waiting")


@pytest.mark.parametrize(
    ("first", "second", "alert"),
    [
        ((fare(9.25), "0@1"), (fare(9.25), "0@2"), "tailgate"),
        ((fare(9), "0@1"), (fare(9), "0@1"), "tailgate"),
        ((fare(9, id="a"), "0@1"), (fare(9, id="a"), "0@2"), "tailgate"),
        ((fare(9), "0@1"), (fare(9), "0@2"), None),
        ((fare(9.25, id="a"), "0@1"), (fare(9.25, id="b"), "0@2"), None),
    ],
    ids=["sent twice", "read twice", "sent twice with its id", "two in one second", "two ids"],
)
def test_a_repeated_fare_pays_for_one_person_and_two_alike_pay_for_two(service, first, second, alert):
    service.referee.take(*first)
    service.referee.take(*second)
    feed(service, verdict(10, "normal"), verdict(11, "normal"), heartbeat(30), status(30))
    assert rulings(service) == [(10, None, None), (11, alert, None)]


def test_a_failed_save_can_be_tried_again(service, monkeypatch):
    def fail(*_):
        raise sqlite3.OperationalError("disk trouble")

    service.referee.take(verdict(5))
    with monkeypatch.context() as broken:
        broken.setattr(service.store.evidence, "keep", fail)
        with pytest.raises(sqlite3.OperationalError):
            service.referee.save()
    assert rulings(service) == []
    assert not events(service, "alert.raised")
    service.referee.save()
    assert rulings(service) == [(5, "jump_over", None)]


def test_a_mode_withholds_alerts_says_so_and_outlives_a_restart(start):
    start().referee.set_modes(["gate-1"], "emergency", "ada")
    service = start()
    alert = service.store.ledger.alert(raise_alert(service, 5))
    assert (alert.status, alert.reason) == ("withheld", "The gate is in emergency mode.")
    assert service.store.ledger.alert(raise_alert(service, 6, gate="gate-2")).status == "new"


def test_a_late_verdict_is_judged_by_the_mode_at_its_crossing(service):
    (opened,) = service.referee.set_modes(["gate-1"], "open", "ada")
    (closed,) = service.referee.set_modes(["gate-1"], "normal", "ada")
    raise_alert(service, 5, crossed=opened.since)
    raise_alert(service, 6, crossed=closed.since)
    assert rulings(service) == [(5, None, "jump_over"), (6, "jump_over", None)]


def test_a_silent_fare_feed_raises_a_fault_and_accuses_nobody(service):
    feed(service, fare(1), status(2))
    feed(service, verdict(500, "normal"), status(600))
    assert rulings(service) == [(500, None, "unpaid")]
    assert [fault.kind for fault in service.store.conditions.faults()] == ["fare_feed_silent"]
    feed(service, heartbeat(601), status(601))
    assert service.store.conditions.faults() == []
    assert len(events(service, "fault.raised")) == len(events(service, "fault.cleared")) == 1


def test_after_a_start_controllers_get_time_to_send_their_fares_again(start):
    feed(start(), fare(5), verdict(6, "normal"), status(7))
    service = start()
    service.referee.take_posted([fare(49, "gate-2"), heartbeat(13)])  # Another gate's controller is quicker.
    feed(service, verdict(12, "normal"), status(50))
    service.referee.take_posted([fare(11)])
    feed(service, heartbeat(50))
    assert rulings(service) == [(6, None, None), (12, None, None)]


def test_a_station_without_fares_raises_no_fare_alerts(start, tmp_path):
    feed(start(), fare(1), status(2))
    service = start(make_site(tmp_path, fares=False))
    feed(service, verdict(10, "normal"))
    assert rulings(service) == [(10, None, None)]


def test_live_cameras_refuse_a_fare_from_the_future(service):
    feed(service, status(time.time(), live=True))
    with pytest.raises(MessageError, match="in the future"):
        service.referee.take(fare(time.time() + 3600))


def test_camera_faults_stand_through_a_restart_until_the_camera_is_heard(start, monkeypatch):
    feed(start(), status(1, fault="it was knocked"))
    service = start()
    feed(service)
    assert [fault.kind for fault in service.store.conditions.faults()] == ["camera_moved"]
    feed(service, status(2))
    assert service.store.conditions.faults() == []
    monkeypatch.setattr(cameras, "SILENCE", -1)
    feed(service)
    assert [fault.kind for fault in service.store.conditions.faults()] == ["camera_silent"]


def test_a_removed_camera_leaves_no_fault_and_its_last_verdict_counts(service, site):
    feed(service, status(1, state="silent"))
    assert [fault.kind for fault in service.store.conditions.faults()] == ["camera_silent"]
    camera = site.cameras[0].model_copy(update={"id": "cam-2"})
    gate = site.gates[0].model_copy(update={"id": "gate-9", "camera": "cam-2"})
    service.follow(site.model_copy(update={"cameras": (camera,), "gates": (gate,)}))
    feed(service, verdict(2), status(3, state="silent"), fare(4, gate="gate-9"))
    assert service.store.conditions.faults() == []
    assert [alert.gate for alert in service.store.ledger.alerts(Search())] == ["gate-1"]


def test_metrics_count_each_alert_once(service):
    counter = metrics.ALERTS.labels("riverside", "gate-2", "sneak_under")
    before = counter.collect()[0].samples[0].value
    for _ in range(2):
        raise_alert(service, 5, behaviour="sneak_under", gate="gate-2")
    assert counter.collect()[0].samples[0].value == before + 1
    assert len(service.store.ledger.alerts(Search())) == 1
