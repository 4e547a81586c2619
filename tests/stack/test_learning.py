"""The learning loop, from a reviewer's key to the new model's alerts on the real stack."""

import json
import re
import shlex

import httpx
import yaml

from gatewatch.settings.stream import InferenceSettings
from gatewatch_training.simulator import Scenario, simulate
from infra.local.system import System
from tests.services.alerts.commands import console
from tests.support import eventually, gatewatch

RECORDING = ["skeletons.csv", "--site", "site.yaml", "--fares", "fares.csv"]


def review_and_export(folder):
    with console(folder, "review", *RECORDING) as client:
        alerts = client.get("/api/alerts", params={"limit": 500}).json()
        analyzed = map(json.loads, gatewatch("analyze", *RECORDING, "--json").stdout.splitlines())
        assert {alert["id"] for alert in alerts} == {line["id"] for line in analyzed if line["alert"]}
        for alert in alerts:
            client.post(f"/api/alerts/{alert['id']}/confirm").raise_for_status()
    advice = re.search(r"gatewatch (export-reviews .*)", client.last_words)[1]
    gatewatch(*shlex.split(advice.replace("FOLDER", "set")))


def test_from_review_to_export_to_fine_tuning_to_the_new_bundle_serving(
    tmp_path, monkeypatch, stream_settings
):
    monkeypatch.chdir(tmp_path)
    simulate(Scenario(seconds=200, seed=3, fraud_share=0.6, faults=0.2)).write(tmp_path)
    site = yaml.safe_load((tmp_path / "site.yaml").read_text())
    site["alerts"] = {"keep": {"sample_share": 1, "reserve_mb": 0}}
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(site))

    review_and_export(tmp_path)
    gatewatch("train", "fine-tune", "--data", "set/train", "--out", "ours", "--set", "schedule.epochs=2")
    scores = json.loads(
        gatewatch("evaluate", "ours", "--data", "set/test", "--against", "swift", "--json").stdout
    )
    assert scores["accuracy"]["value"] > 0.8
    assert scores["against"]["model"] == "swift"

    site["cameras"][0]["source"] = {"kind": "simulator", "seed": 4, "fraud_share": 0.6}
    site["ingest"] = {"speed": 4}
    serving = stream_settings.model_copy(
        update={"inference": InferenceSettings(model=str(tmp_path / "ours"))}
    )
    with System(tmp_path / "live", serving, site) as system:
        services = [system.launch(name) for name in ("inference", "windowing", "alerts")]
        eventually(lambda: all(service.ready() for service in services), 300)
        system.launch("ingest")
        token = gatewatch(
            "account", "ada", "--role", "reviewer", "--token", "--site", system.site_file
        ).stdout
        address = f"http://127.0.0.1:{system.site.alerts.port}/api/"
        headers = {"authorization": f"Bearer {token.strip()}"}
        with httpx.Client(base_url=address, headers=headers, timeout=60) as client:

            def newest(kind):
                return client.get("alerts", params={"alert": kind, "limit": 1}).json()

            for kind in ("jump_over", "sneak_under"):
                (alert,) = eventually(lambda kind=kind: newest(kind), 180)
                assert [opinion["model"] for opinion in alert["opinions"]] == ["ours"]
            eventually(lambda: client.get(f"alerts/{newest(kind)[0]['id']}/infrared").is_success, 180)
