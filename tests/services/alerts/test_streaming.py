import json
import sqlite3
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace

import httpx
import pytest

from gatewatch.messages import Topic
from gatewatch_services.alerts.delivery.topic import TopicSender
from gatewatch_services.alerts.streaming import Intake, run_alerts
from gatewatch_services.bus import MemoryBus
from gatewatch_services.clip_store import MemoryClipStore
from gatewatch_services.runtime import Service
from infra.local.servers import free_port
from tests.services.alerts.helpers import fare, heartbeat, make_site, raise_alert, status, verdict
from tests.support import eventually

TRAFFIC = [
    (Topic.FARES, fare(9.5)),
    (Topic.VERDICTS, verdict(10, "normal")),
    (Topic.VERDICTS, verdict(11, "normal")),
    (Topic.VERDICTS, verdict(12, "sneak_under", "gate-2")),
    (Topic.FARES, heartbeat(60)),
    (Topic.VERDICTS, status(60)),
]
EXPECTED = [("p0-11.000", "tailgate"), ("p1-12.000", "sneak_under")]


@pytest.fixture
def bus():
    return MemoryBus()


def publish(bus, traffic):
    producer = bus.producer()
    for topic, message in traffic:
        producer.publish(topic, message)


def published(bus):
    return sorted(
        (event["id"], event["data"]["alert"]) for event in map(json.loads, bus.values(Topic.ALERTS))
    )


def all_committed(bus):
    offsets = bus.committed["alerts.riverside"]
    partitions = bus.partitions_of([Topic.FARES, Topic.VERDICTS])
    return all(p in offsets and offsets[p].offset == len(bus.logs[p]) for p in partitions)


@contextmanager
def running(site, bus, connect=None):
    life, connect = Service(), connect or (lambda: bus)
    thread = threading.Thread(target=run_alerts, args=(site, lambda: site, connect, MemoryClipStore(), life))
    thread.start()
    try:
        yield
    finally:
        life.stopping.set()
        thread.join()


def test_alerts_reach_the_topic_and_a_replay_adds_none(site, bus):
    publish(bus, TRAFFIC)
    with running(site, bus):
        eventually(lambda: len(published(bus)) == 2 and all_committed(bus))
    bus.committed.clear()
    with running(site, bus):
        eventually(lambda: all_committed(bus))
    assert published(bus) == EXPECTED


def test_what_cannot_be_used_is_a_dead_letter_and_other_stations_are_left_alone(site, bus):
    producer = bus.producer()
    for topic in (Topic.FARES, Topic.VERDICTS):
        producer.send(topic, "key", b"garbage")
    elsewhere = replace(verdict(5), station="hilltop")
    publish(bus, [(Topic.FARES, fare(1, "gate-9")), (Topic.VERDICTS, elsewhere), *TRAFFIC])
    with running(site, bus):
        eventually(lambda: len(published(bus)) == 2 and all_committed(bus))
    reasons = [json.loads(letter)["reason"] for letter in bus.values(Topic.DEAD_LETTERS)]
    assert len(reasons) == 3
    assert "the station has no gate 'gate-9'" in reasons
    assert published(bus) == EXPECTED


def test_the_console_opens_and_old_alerts_wait_while_the_broker_is_away(start, tmp_path, bus):
    site, back = make_site(tmp_path, port=free_port()), threading.Event()
    earlier = start(site, [TopicSender(site.station)])
    unsent = raise_alert(earlier, 5)
    earlier.store.close()

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{site.alerts.port}/health").is_success

    with running(site, bus, lambda: back.wait(120) and bus):
        eventually(answers)
        back.set()
        eventually(lambda: published(bus) == [(unsent, "jump_over")])


def intake_of(service, bus):
    consumer = bus.consumer([Topic.FARES, Topic.VERDICTS], "alerts.riverside", shared=False)
    return Intake(service, lambda: service.site, consumer, bus.producer()), consumer


def rulings(service):
    return [
        tuple(row) for row in service.store.database.rows("SELECT time, alert FROM passages ORDER BY time")
    ]


def test_a_verdict_waits_for_fares_that_are_still_unread(service, bus, monkeypatch):
    intake, consumer = intake_of(service, bus)
    first, second = verdict(10, "normal"), verdict(11, "normal")
    publish(bus, [(Topic.FARES, fare(9.5)), *((Topic.VERDICTS, m) for m in (first, second, status(30)))])
    with monkeypatch.context() as behind:
        behind.setattr(consumer, "caught_up", lambda _: False)
        for _ in range(3):
            intake.turn()
        intake.checkpoint()
        assert not rulings(service)
        assert not all_committed(bus)
    publish(bus, [(Topic.FARES, fare(10.6))])
    intake.turn()
    intake.checkpoint()
    assert rulings(service) == [(10, None), (11, None)]


def test_offsets_stay_put_while_the_store_cannot_be_written(service, bus, monkeypatch):
    def refuse():
        raise sqlite3.OperationalError("database is locked")

    intake, _ = intake_of(service, bus)
    publish(bus, TRAFFIC)
    with monkeypatch.context() as broken:
        broken.setattr(service.referee, "save", refuse)
        eventually(lambda: not intake.turn())
        assert not intake.turn()
        assert not bus.committed["alerts.riverside"]
    assert intake.turn()
    assert rulings(service) == [(10, None), (11, "tailgate"), (12, "sneak_under")]
    assert all_committed(bus)
