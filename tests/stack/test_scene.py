"""A recording through the four services, with two windowing instances and two replicas."""

import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import msgpack
import pytest
import redis
import yaml
from kafka import KafkaProducer

from gatewatch.analysis import analyze
from gatewatch.messages import MAX_BYTES, CameraStatus, Topic, unpack_verdicts
from gatewatch.site import load_site
from gatewatch_services.bus.kafka import client_options
from gatewatch_training.simulator import Scenario, simulate
from infra.local.servers import ROOT, Process, wait_for
from infra.local.topics import forget_offsets, read_topic

REFERENCE = ROOT.parent / "shared" / "scenes" / "rough-3"
CAMERAS = ("east", "west")  # At this station, their keys fall in different partitions.


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A site in which two cameras each see the recording, and what `analyze` makes of each."""
    folder = tmp_path_factory.mktemp("scene")
    if REFERENCE.is_dir():
        shutil.copytree(REFERENCE, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    else:
        simulate(Scenario(seconds=240, fraud_share=0.3, seed=5)).write(folder)
    [recording], single = folder.glob("skeletons.*"), load_site(folder / "site.yaml").model_dump(mode="json")
    own = tmp_path_factory.mktemp("site")
    header, *fares = (folder / "fares.csv").read_text().splitlines()
    (own / "fares.csv").write_text("\n".join([header, *(f"{f}-{name}" for f in fares for name in CAMERAS)]))
    source = {"kind": "recording", "path": str(recording), "fares": str(own / "fares.csv")}
    site = {
        "station": "riverside",
        "cameras": [{**single["cameras"][0], "id": name, "source": source} for name in CAMERAS],
        "gates": [{**g, "id": f"{g['id']}-{c}", "camera": c} for c in CAMERAS for g in single["gates"]],
        "ingest": {"speed": 100, "clock": "recording"},
    }
    (own / "site.yaml").write_text(yaml.safe_dump(site))
    findings = [
        f for c in CAMERAS for f in analyze(recording, own / "site.yaml", own / "fares.csv", camera=c)
    ]
    return SimpleNamespace(site=site, rulings={f.ruling.passage.id: f.ruling for f in findings})


@pytest.fixture(scope="module")
def played(make_system, scene):
    settings = {"camera_silence": 600, "inference": {"min_replicas": 2, "second_opinion_seconds": 60}}
    with make_system(scene.site, **settings) as system:
        services = [system.launch(name) for name in ("inference", "windowing", "windowing", "alerts")]
        inference, *windowing, alerts = [service.wait_until_ready() for service in services]
        wait_for(
            lambda: all(w.metric("gatewatch_partitions", topic="skeletons") == 1 for w in windowing), "both"
        )
        ingest = system.launch("ingest", "--once")
        wait_for(lambda: ingest.exit_code is not None, "the end of the recording")
        assert ingest.exit_code == 0, ingest.log.read_text()
        wait_for(lambda: len(system.stored()) >= len(scene.rulings), "every passage")
        yield SimpleNamespace(system=system, inference=inference, windowing=windowing, alerts=alerts)


def alert_ids(scene):
    return sorted(key for key, ruling in scene.rulings.items() if ruling.alert)


def published(system):
    return sorted(json.loads(record.value)["id"] for record in read_topic(system.site.stream, Topic.ALERTS))


def test_the_services_find_what_analyze_finds(played, scene):
    stored = {row["id"]: row for row in played.system.stored()}
    assert stored.keys() == scene.rulings.keys()
    for key, ruling in scene.rulings.items():
        row, passage = stored[key], ruling.passage
        assert row["time"] == pytest.approx(passage.time, abs=1e-3)
        assert (row["gate"], row["direction"]) == (passage.gate, passage.direction)
        assert (row["behaviour"], row["alert"]) == (ruling.verdict.behaviour, ruling.alert)
        assert row["confidence"] == pytest.approx(ruling.verdict.confidence, abs=1e-4)
    assert {"jump_over", "sneak_under", "tailgate"} <= {row["alert"] for row in stored.values()}
    wait_for(lambda: published(played.system) == alert_ids(scene), "each alert on the topic once")


def test_the_work_was_shared(played):
    assert len(played.inference.replicas("swift")) == 2
    records = read_topic(played.system.site.stream, Topic.PASSAGES)
    assert {record.partition for record in records} == {0, 1}
    assert played.inference.metric("gatewatch_batch_size_sum", model="densenet") > 0
    assert played.inference.metric("gatewatch_drops_total", what="clips") == 0


def test_every_key_in_redis_expires(played, redis_server):
    with redis.Redis(port=redis_server.port) as client:
        keys = wait_for(lambda: client.keys(f"{played.system.site.stream.prefix}*"), "a snapshot")
        assert all(client.ttl(key) != -1 for key in keys)


def test_the_example_in_the_docs_reads_the_alerts(played, scene):
    stream, example = played.system.site.stream, Path(ROOT, "examples", "read_alerts.py")
    command = [sys.executable, "-W", "ignore", example, stream.kafka.brokers, f"{stream.prefix}alerts"]
    with Process(command, played.system.folder / "example.log") as reader:
        wait_for(lambda: reader.log.read_text().count("\n") >= len(alert_ids(scene)), "the alerts")
    assert sorted(line.split()[0] for line in reader.log.read_text().splitlines()) == alert_ids(scene)


def test_garbage_on_each_topic_ends_in_dead_letters(played):
    stream = played.system.site.stream
    topics = (Topic.SKELETONS, Topic.INFRARED, Topic.PASSAGES, Topic.VERDICTS, Topic.FARES)
    garbage = (b"", b"\xc1 not msgpack", msgpack.packb({"version": 99}), bytes(MAX_BYTES + 1))
    options = client_options(stream) | {"bootstrap_timeout_ms": 60_000}
    producer = KafkaProducer(**options, max_request_size=2 * MAX_BYTES)
    for topic in topics:
        for value in garbage:
            producer.send(stream.prefix + topic, value).get(60)
    producer.close()

    def letters():
        found = [json.loads(record.value) for record in read_topic(stream, Topic.DEAD_LETTERS)]
        return len(found) >= len(topics) * len(garbage) and found

    found = wait_for(letters, "the dead letters")
    assert sorted((letter["topic"], letter["bytes"]) for letter in found) == sorted(
        (topic, len(value)) for topic in topics for value in garbage
    )
    assert all(letter["reason"] for letter in found)
    assert all(service.ready() for service in (played.inference, *played.windowing, played.alerts))


def test_a_replay_from_the_first_offset_adds_no_alert(played, scene):
    system, stream = played.system, played.system.site.stream
    before = system.stored()
    assert [service.stop() for service in (*played.windowing, played.alerts)] == [0, 0, 0]
    for group in ("windowing.riverside", "alerts.riverside"):
        forget_offsets(stream, group)
    played.windowing[0].start()

    def verdicts():
        values = (record.value for record in read_topic(stream, Topic.VERDICTS))
        return [unpack_verdicts(value) for value in values if b"riverside" in value]

    def ends():
        return sum(isinstance(message, CameraStatus) and message.state == "ended" for message in verdicts())

    wait_for(lambda: ends() == 2 * len(CAMERAS), "the second end of each recording")
    assert sum(not isinstance(message, CameraStatus) for message in verdicts()) == 2 * len(scene.rulings)
    alerts = played.alerts.start()
    group = {"group": "alerts.riverside"}
    wait_for(lambda: alerts.metric("gatewatch_consumed_total", **group) >= total(stream), "all to be read")
    assert alerts.stop() == 0
    assert system.stored() == before
    assert published(system) == alert_ids(scene)


def total(stream):
    return sum(1 for topic in (Topic.FARES, Topic.VERDICTS) for _ in read_topic(stream, topic))
