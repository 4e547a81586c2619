import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gatewatch.analysis import analyze
from gatewatch.errors import GatewatchError
from gatewatch_training.simulator import Scenario, simulate

GATEWATCH = Path(sys.executable).with_name("gatewatch")
ANALYZE = ("analyze", "skeletons.csv", "--site", "site.yaml", "--fares", "fares.csv")


def gatewatch(folder, *arguments):
    return subprocess.run([GATEWATCH, *arguments], cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="module")
def simulation():
    return simulate(Scenario(seconds=120, fraud_share=0.3, seed=4))


@pytest.fixture
def station(simulation, tmp_path):
    simulation.write(tmp_path)
    return tmp_path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_json_gives_the_true_alerts(simulation, station):
    run = gatewatch(station, *ANALYZE, "--json")
    assert (run.returncode, run.stderr) == (0, "")
    passages = sorted(map(json.loads, run.stdout.splitlines()), key=lambda p: (p["gate"], p["time"]))
    truth = sorted(simulation.truth, key=lambda t: (t.gate, t.time))
    assert [(p["gate"], p["direction"], p["alert"]) for p in passages] == [
        (t.gate, t.direction, t.alert) for t in truth
    ]
    assert {p["alert"] for p in passages} >= {"jump_over", "sneak_under", "tailgate"}
    assert all(p["reason"] for p in passages if p["alert"] or p["withheld"])
    assert len({p["id"] for p in passages}) == len(passages)


def test_summary_and_report_keep_names_as_text(simulation, station):
    name = "[red]</script><b>"
    edit(station / "site.yaml", "riverside", repr(name))
    run = gatewatch(station, *ANALYZE, "--report", "report.html")
    assert f"{name}: {len(simulation.truth)} passages" in run.stdout
    page = (station / "report.html").read_text()
    assert name not in page
    assert not re.search(r"https?://|src=|href=", page)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "site.yaml",
            "centre: [1.0, 0.0]",
            "centre: [40, 0]",
            r"site.yaml, line \d+: nobody came .*'gate-3'",
        ),
        ("site.yaml", "width", "wide", r"site.yaml, line \d+: .*unknown key"),
        ("skeletons.csv", "neck_y", "neck_w", r"skeletons.csv, line 1: .*neck"),
        ("fares.csv", "gate-2", "gate-9", r"fares.csv, line \d+: .*gate-9"),
    ],
)
def test_bad_input_gets_one_message(station, file, old, new, message):
    edit(station / file, old, new)
    run = gatewatch(station, *ANALYZE)
    assert run.returncode == 1
    assert re.fullmatch(f"gatewatch: {message}.*\n", run.stderr)


def test_a_damaged_model_gets_one_message(station):
    bundled = Path(__file__).parents[2] / "shared/gatewatch/models/bundled/swift"
    network = next(shutil.copytree(bundled, station / "mine").glob("*.onnx"))
    network.write_bytes(network.read_bytes()[:1000])
    run = gatewatch(station, *ANALYZE, "--model", "mine")
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert network.name in run.stderr


def test_fares_from_another_day_accuse_nobody_and_say_so(station):
    (station / "fares.csv").write_text("time,gate\n90000,gate-1\n")
    run = gatewatch(station, *ANALYZE, "--json")
    assert {json.loads(line)["alert"] for line in run.stdout.splitlines()} == {
        None,
        "jump_over",
        "sneak_under",
    }
    assert "No fares or heartbeats" in run.stderr


def test_a_site_with_several_cameras_must_name_one(station):
    second = f"cameras:\n- {{id: cam-2, to_station: {np.eye(4)[:3].tolist()}}}"
    edit(station / "site.yaml", "cameras:", second)
    with pytest.raises(GatewatchError, match="--camera"):
        next(analyze(station / "skeletons.csv", station / "site.yaml"))
    assert next(analyze(station / "skeletons.csv", station / "site.yaml", camera="cam-1"))


def test_simulate_does_not_write_over_a_site_file(tmp_path):
    assert gatewatch(tmp_path, "simulate", ".", "--seconds", "10").returncode == 0
    assert "already exists" in gatewatch(tmp_path, "simulate", ".").stderr


def test_analyze_needs_none_of_the_extras(station):
    code = (
        "import sys; from gatewatch_services.cli import app; app(standalone_mode=False); print(*sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", code, *ANALYZE], cwd=station, capture_output=True, text=True)
    loaded = set(run.stdout.splitlines()[-1].split())
    assert "gatewatch.policy" in loaded
    assert not loaded & {"torch", "ray", "kafka", "redis"}


def test_every_goal_is_met_on_real_movement(reference_data):
    score = [sys.executable, reference_data / "scenes" / "score", "--command", GATEWATCH]
    run = subprocess.run(score, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
