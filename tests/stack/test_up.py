"""`gatewatch up`."""

import json

import yaml

from gatewatch.messages import Topic
from infra.local.servers import GATEWATCH, ROOT, Process, wait_for
from infra.local.topics import read_topic

DEMO = yaml.safe_load((ROOT / "infra" / "station" / "site.yaml").read_text())


def up(system):
    return Process(
        [*GATEWATCH, "up", "--site", system.site_file, "--metrics-port", "0"], system.folder / "up.log"
    )


def keep_only(system, camera):
    site, draft = yaml.safe_load(system.site_file.read_text()), system.folder / "draft.yaml"
    site["cameras"] = [entry for entry in DEMO["cameras"] if entry["id"] == camera]
    site["gates"] = [gate for gate in DEMO["gates"] if gate["camera"] == camera]
    draft.write_text(yaml.safe_dump(site))
    draft.replace(system.site_file)


def test_the_demo_station_follows_its_site_file_and_stops_cleanly(make_system):
    system = make_system(DEMO | {"ingest": {"speed": 8}}, inference={"model": "swift"})
    keep_only(system, "north")
    with up(system) as services:
        wait_for(lambda: '"gate": "north-' in services.log.read_text(), "an alert")
        keep_only(system, "south")
        wait_for(lambda: '"gate": "south-' in services.log.read_text(), "an alert from the new camera")
    assert services.exit_code == 0
    assert list(read_topic(system.site.stream, Topic.DEAD_LETTERS)) == []
    lines = [json.loads(line) for line in services.log.read_text().splitlines() if line.startswith("{")]
    stopped = [line["service"] for line in lines if line["event"] == "stopped"]
    assert stopped == ["ingest", "windowing", "inference", "alerts"]


def test_a_service_that_cannot_start_stops_the_rest(make_system):
    with up(make_system(DEMO, inference={"model": "no-such-model"})) as services:
        assert wait_for(lambda: services.exit_code, "it to give up") == 1
    assert "no-such-model: neither a bundled model" in services.log.read_text()
    assert "inference exited with status 1" in services.log.read_text()
