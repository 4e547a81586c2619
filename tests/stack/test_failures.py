"""kill -9 of each part in turn, in mid-traffic."""

import json
import time

import pytest

from gatewatch.analysis import analyze_frames
from gatewatch.fares import PROOF_WAIT
from gatewatch.messages import FareMessage, SkeletonMessage, Topic
from gatewatch_services.ingest.replay.player import SAVE_SECONDS
from gatewatch_training.simulator import Scenario
from infra.local.servers import wait_for
from infra.local.topics import read_topic

RECOVERY_SECONDS = 15
SPEED = 8
SERVICES = ("inference", "windowing", "alerts", "ingest")


@pytest.fixture(scope="module")
def system(make_system):
    site = Scenario().site().model_dump(mode="json", exclude_defaults=True)
    # At this pace, someone is nearly always in mid-passage, and several alerts come each second.
    source = {"kind": "simulator", "seconds": 60, "fraud_share": 0.7, "infrared": {"rate": 0}}
    site["cameras"][0]["source"] = source
    site["ingest"] = {"speed": SPEED, "clock": "recording"}
    settings = {"camera_silence": 600, "inference": {"model": "swift", "max_replicas": 1}}
    with make_system(site, **settings) as system:
        for service in [system.launch(name) for name in SERVICES]:
            service.wait_until_ready()
        wait_for(lambda: latest_alert(system), "a first alert")
        yield system


def latest_alert(system):
    return system.stored("SELECT max(time) AS time FROM passages WHERE alert IS NOT NULL")[0]["time"]


def played_until(system):
    """The event time up to which the broker has acknowledged the frames, a second ago at most."""
    [state] = (system.folder / "data").glob("*.json")
    return json.loads(state.read_text())["played"]


def expect_recovery(system):
    """An alert for a crossing that was played after the part came back."""
    returned, played = time.monotonic(), played_until(system) + SAVE_SECONDS * SPEED
    wait_for(lambda: latest_alert(system) > played, "alerts to flow again")
    print(f"alerts flowed again after {time.monotonic() - returned:.1f} s")
    assert time.monotonic() - returned < RECOVERY_SECONDS


@pytest.mark.parametrize("name", SERVICES)
def test_a_killed_service_carries_on(system, name):
    service = system.services[SERVICES.index(name)]
    service.kill()
    service.start()
    expect_recovery(system)
    if name == "windowing":
        assert service.metric("gatewatch_takeovers_total", source="redis") == 1


def test_a_killed_replica_is_replaced(system):
    inference = system.services[0]
    [replica] = inference.replicas("swift")
    replica.kill()
    wait_for(lambda: set(inference.replicas("swift")) - {replica}, "another replica")
    expect_recovery(system)


def test_alerts_flow_without_redis_and_tracks_are_rebuilt_from_kafka(system, redis_server):
    windowing = system.services[1]
    redis_server.kill()
    try:
        expect_recovery(system)
        windowing.kill()
    finally:
        redis_server.start()
    windowing.start()
    expect_recovery(system)
    assert windowing.metric("gatewatch_takeovers_total", source="kafka") >= 1


def test_the_services_outlast_the_broker(system, kafka):
    kafka.kill()
    try:
        wait_for(lambda: not system.services[-1].ready(), "ingest to notice")
    finally:
        kafka.start()
    expect_recovery(system)
    assert [service.exit_code for service in system.services] == [None] * len(SERVICES)


def test_no_alert_was_lost_or_stored_twice(system):
    stream, last_blow = system.site.stream, played_until(system)
    wait_for(lambda: latest_alert(system) > last_blow + PROOF_WAIT, "the last passages to be ruled on")
    assert system.services[-1].stop() == 0

    runs = [SkeletonMessage.unpack(record.value).frames for record in read_topic(stream, Topic.SKELETONS)]
    sent = {FareMessage.unpack(record.value).fare for record in read_topic(stream, Topic.FARES)}
    fares = sorted(sent - {None}, key=lambda fare: fare.time)
    rulings = [finding.ruling for finding in analyze_frames(runs, system.site, fares, "swift")]
    expected = {r.passage.id: r.alert for r in rulings if round(r.passage.time, 3) <= last_blow}
    stored = [row for row in system.stored() if row["time"] <= last_blow]
    assert {row["id"]: row["alert"] for row in stored} == expected
    assert len(stored) == len(expected) > 50

    alerts = {key for key, alert in expected.items() if alert}
    on_topic = {json.loads(record.value)["id"] for record in read_topic(stream, Topic.ALERTS)}
    assert on_topic & expected.keys() == alerts
