"""Trackers that Gatewatch does not run itself, on the real stack: live over the network, and as files."""

import subprocess
import sys
import tarfile

import pytest

from gatewatch.analysis import analyze_frames
from gatewatch.messages import FareMessage, SkeletonMessage, Topic
from gatewatch.readers import read_recording
from gatewatch_services.bus.kafka import KafkaBus
from gatewatch_training.simulator import Scenario, simulate
from infra.local.servers import ROOT, wait_for
from infra.local.topics import read_topic
from tests.library.readers.exports import azure_json


def test_a_tracker_on_the_network_gives_the_alerts_of_analyze(make_system, tmp_path):
    simulation = simulate(Scenario(seconds=40, seed=4, fraud_share=0.6, faults=0.3))
    placed = simulation.frames.transformed(simulation.site.cameras[0].to_station)
    findings = analyze_frames([placed], simulation.site, simulation.fares, "swift")
    expected = sorted((found.ruling for found in findings), key=lambda ruling: ruling.passage.time)
    recording, token = tmp_path / "azure.json", tmp_path / "token"
    recording.write_text(azure_json(simulation.frames))
    site = simulation.site.model_dump(mode="json", exclude_unset=True)
    site["cameras"][0]["source"] = {"kind": "network", "token_file": str(token), "clock": "sender"}

    with make_system(site, inference={"model": "swift"}) as system:
        for service in [system.launch(name) for name in ("inference", "windowing", "alerts", "ingest")]:
            service.wait_until_ready()
        with KafkaBus(system.site.stream) as bus:
            producer, station = bus.producer(), system.site.station
            for fare in simulation.fares:
                producer.publish(Topic.FARES, FareMessage(station=station, time=fare.time, gate=fare.gate))
            producer.publish(Topic.FARES, FareMessage(station=station, time=50, heartbeat=True))
            assert producer.flush(60)
        url = f"ws://127.0.0.1:{system.site.ingest.port}/cameras/cam-1"
        example = ROOT / "examples" / "network_tracker.py"
        subprocess.run([sys.executable, example, url, token, recording, "--speed", "20"], check=True)
        wait_for(lambda: len(system.stored()) >= len(expected), "every passage")
        stored = system.stored()

    assert {"jump_over", "sneak_under"} < {ruling.alert for ruling in expected} - {None}
    assert [(row["gate"], row["direction"], row["alert"]) for row in stored] == [
        (ruling.passage.gate, ruling.passage.direction, ruling.alert) for ruling in expected
    ]
    assert [row["time"] for row in stored] == pytest.approx([r.passage.time for r in expected], abs=0.01)


def test_real_users_exports_reach_kafka_whole(make_system, reference_data, tmp_path):
    with tarfile.open(reference_data / "data" / "tracker-exports.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    files = {path.parent.name: path for path in tmp_path.glob("*/*/*.*")}
    site = Scenario().site().model_dump(mode="json", exclude_unset=True)
    site["cameras"] += [
        site["cameras"][0] | {"id": name, "source": {"kind": "recording", "path": str(path)}}
        for name, path in files.items()
    ]
    with make_system(site | {"ingest": {"speed": 100}}) as system:
        ingest = system.launch("ingest", "--once")
        wait_for(lambda: ingest.exit_code is not None, "the end of the recordings")
        assert ingest.exit_code == 0, ingest.log.read_text()
    records = read_topic(system.site.stream, Topic.SKELETONS)
    messages = [SkeletonMessage.unpack(record.value) for record in records]
    assert len(files) == 5
    for name, path in files.items():
        sent = sum(len(message.frames) for message in messages if message.camera == name)
        assert sent == sum(map(len, read_recording(path))) > 0
