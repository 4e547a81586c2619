"""The commands that need no broker, run as a user runs them."""

import json
import time

import httpx
import pytest

from gatewatch.clips import Clip
from gatewatch.errors import GatewatchError
from gatewatch.settings.yaml_file import dump_yaml
from gatewatch_services.alerts.dataset import export_dataset
from gatewatch_services.cli import EXTRAS
from gatewatch_training.simulator import Scenario, simulate
from tests.services.alerts.commands import console
from tests.services.alerts.helpers import filmed, make_site, raise_alert
from tests.services.alerts.peers import SECRET, Receiver
from tests.support import eventually, gatewatch


def test_the_demo_is_a_live_station_that_needs_no_extra_and_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    for extra in EXTRAS:
        (tmp_path / f"{extra}.py").write_text("raise SystemExit(f'the base install lacks {__name__}')")
    with console(tmp_path, "demo") as client:
        opened = time.time()
        newest = client.get("/api/alerts").json()[0]["id"]
        eventually(lambda: client.get(f"/api/alerts/{newest}/infrared").json().get("rendered"))
        eventually(lambda: client.get("/api/passages", params={"since": opened}).json())
        assert client.get("/api/station").json()["cameras"][0]["state"] == "running"
        assert client.get("/api/counts/reviews").json()
        assert httpx.get(client.base_url.join("/api/alerts")).status_code == 401
    assert not list(tmp_path.glob("gatewatch*"))


@pytest.mark.parametrize("options", [[], ["--deliver"]])
def test_a_recordings_alerts_are_delivered_only_when_asked(tmp_path, monkeypatch, options):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    simulate(Scenario(seconds=40, seed=3, fraud_share=0.6)).write(tmp_path)
    receiver = Receiver()
    with (tmp_path / "site.yaml").open("a") as site:
        site.write(f"alerts: {json.dumps({'webhooks': [receiver.settings()]})}\n")
    receiver.start()
    try:
        with console(tmp_path, "review", "skeletons.csv", "--site", "site.yaml", *options) as client:
            raised = {alert["id"] for alert in client.get("/api/alerts").json()}
            destinations = client.get("/api/station").json()["destinations"]
            assert raised
            assert len(destinations) == len(options)
            eventually(lambda: receiver.ids() == (raised if options else set()))
    finally:
        receiver.stop()


def test_the_export_has_reviewers_labels_and_no_infrared(start, tmp_path):
    service = start(make_site(tmp_path, keep={"sample_share": 1, "sample_limit": 2, "reserve_mb": 0}))
    with pytest.raises(GatewatchError, match="nothing to export"):
        export_dataset(service.store, tmp_path / "set", "test")
    reviews = [("confirmed", "sneak_under"), ("confirmed", "tailgate"), ("dismissed", "normal")]
    reviews += [("dismissed", "exempt"), ("dismissed", None), ("acknowledged", None)]
    for when, (status, label) in enumerate(reviews):
        service.store.ledger.review(raise_alert(service, when), status, "ada", label)
        raise_alert(service, 100 + when, behaviour="normal", direction="out")
    service.store.evidence.collect(filmed)
    service.store.expire()
    export_dataset(service.store, tmp_path / "set", "test")
    files = list((tmp_path / "set").rglob("*.clip"))
    assert sorted(file.parent.name for file in files) == ["normal"] * 4 + ["sneak_under"]
    assert not any(Clip.unpack(file.read_bytes()).infrared for file in files)
    assert (tmp_path / "set/sources.csv").read_text().count(",model") == 2
    with pytest.raises(GatewatchError, match="not empty"):
        export_dataset(service.store, tmp_path / "set", "test")


def test_a_lost_password_is_replaced_from_the_command_line_while_the_service_runs(service, site, tmp_path):
    (tmp_path / "site.yaml").write_text(dump_yaml(site), "utf-8")
    password = gatewatch(
        "account", "admin", "--role", "admin", "--site", tmp_path / "site.yaml"
    ).stdout.strip()
    assert service.store.accounts.by_password("admin", password)
