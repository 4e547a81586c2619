"""`gatewatch up`."""

import json

import yaml

from infra.local.servers import ROOT, Process, wait_for
from infra.local.system import GATEWATCH

DEMO = yaml.safe_load((ROOT / "infra" / "station" / "site.yaml").read_text())


def up(system):
    return Process(
        [*GATEWATCH, "up", "--site", system.site_file, "--metrics-port", "0"], system.folder / "up.log"
    )


def test_the_demo_station_raises_alerts_and_stops_cleanly(make_system):
    with up(make_system(DEMO | {"ingest": {"speed": 4}}, inference={"model": "swift"})) as services:
        wait_for(lambda: '"event": "alert"' in services.log.read_text(), "an alert")
    assert services.exit_code == 0
    lines = [json.loads(line) for line in services.log.read_text().splitlines() if line.startswith("{")]
    stopped = [line["service"] for line in lines if line["event"] == "stopped"]
    assert stopped == ["ingest", "windowing", "inference", "alerts"]


def test_a_service_that_cannot_start_stops_the_rest(make_system):
    with up(make_system(DEMO, inference={"model": "no-such-model"})) as services:
        assert wait_for(lambda: services.exit_code, "it to give up") == 1
    assert "no-such-model: neither a bundled model" in services.log.read_text()
    assert "inference exited with status 1" in services.log.read_text()
