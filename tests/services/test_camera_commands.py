"""`inspect` and `calibrate`, as an installer uses them."""

import json
import tarfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from gatewatch.analysis import analyze
from gatewatch.calibration.floor import find_floor
from gatewatch.errors import GatewatchError
from gatewatch.inspection import inspect
from gatewatch.site import load_site
from gatewatch.skeleton import ANKLES, Joint
from gatewatch_training.simulator import Scenario, simulate
from tests.library.readers import exports
from tests.library.walkers import recording, walker
from tests.support import gatewatch


@pytest.fixture(scope="module")
def simulation():
    return simulate(Scenario(seconds=70, seed=1, fraud_share=0.15, faults=0.3))


@pytest.fixture
def folder(simulation, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "walks.csv").write_text(exports.own_csv(simulation.frames))
    return tmp_path


def test_inspect_counts_what_a_file_holds(tmp_path):
    first = walker("a", (10, 0, 0), (14, 0, 3), stature=1.6)
    frames = recording(first[:30] + first[45:], walker("b", (13, 1, 0), (15, 1, 2), stature=1.9))
    frames.joints[:, Joint.LEFT_WRIST] = np.nan
    (path := tmp_path / "azure.json").write_text(
        exports.azure_json(replace(frames, bodies=["1" if b == "a" else "2" for b in frames.bodies]))
    )
    told = json.loads(gatewatch("inspect", path, "--json").stdout)
    assert (told["format"], told["units"], told["joints"]) == ("azure-kinect json", "mm", 32)
    assert (told["frames"], told["bodies"], told["seconds"], told["rate"]) == (136, 2, 5, 30)
    assert (told["gaps"], told["longest_gap"]) == (1, pytest.approx(16 / 30, abs=1e-3))
    assert told["median_stature"] == pytest.approx(1.6, abs=0.08)
    assert told["unseen_joints"] == pytest.approx(1 / 15, abs=1e-3)
    assert "left_wrist" in told["notes"][0]


def test_inspect_draws_a_picture(folder):
    assert "gatewatch csv" in gatewatch("inspect", "walks.csv", "--picture", "walks.png").stdout
    assert cv2.imread("walks.png").std() > 10
    with pytest.raises(GatewatchError, match=r"must end in \.png"):
        gatewatch("inspect", "walks.csv", "--picture", "walks.csv")


def test_inspect_says_what_it_had_to_guess_and_which_option_settles_it(simulation, tmp_path):
    few = max(simulation.frames.split(1, since=0), key=len)
    untimed = "".join(line.split(";", 1)[1] for line in exports.azure_table(few).splitlines(keepends=True))
    (path := tmp_path / "dump.csv").write_text(untimed)
    assert "only a guess: it has no times; set reading.rate (--rate)" in gatewatch("inspect", path).stdout
    assert json.loads(gatewatch("inspect", path, "--json", "--rate", 15).stdout)["rate"] == 15
    path.write_text(exports.kinect_table(few).replace("15/01/", "05/01/"))
    assert "--date-order" in gatewatch("inspect", path).stdout
    with pytest.raises(GatewatchError, match="--units: "):
        gatewatch("inspect", path, "--units", "furlongs")


def test_real_users_exports_show_upright_adults(reference_data, tmp_path):
    with tarfile.open(reference_data / "data" / "tracker-exports.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    formats = set()
    for path in tmp_path.glob("*/*/*.*"):
        summary, sample = inspect(path)
        heights = np.nanmedian(sample.transformed(find_floor(sample)).joints[..., 2], axis=0)
        assert 1.5 < summary.median_stature < 1.9
        assert 1.2 < heights[Joint.HEAD] < 1.8
        assert (np.abs(heights[ANKLES]) < 0.2).all()
        formats.add(summary.format)
    assert formats == {
        "azure-kinect table",
        "kinect-v2 table",
        "kinect-v2 json",
        "nuitrack table",
        "zed-18 json",
    }


def alerts(site, path="walks.csv"):
    return [(found.ruling.passage.gate, found.ruling.alert) for found in analyze(path, site)]


def test_a_calibrated_site_gives_the_true_sites_alerts(folder, simulation):
    said = gatewatch("calibrate", "walks.csv", "--station", "riverside").stdout
    assert "the barriers are a guess" in said
    assert cv2.imread("site-cam-1.png").std() > 10
    gatewatch("calibrate", "walks.csv", "-o", "measured.yaml", "--barrier-distance", 3.2)
    assert load_site("site.yaml").station == "riverside"
    assert any(alert for _, alert in alerts(simulation.site))
    assert alerts("measured.yaml") == alerts(simulation.site)


def test_a_second_camera_is_added_beside_the_first(folder):
    gatewatch("calibrate", "walks.csv")
    first = load_site("site.yaml")
    with pytest.raises(GatewatchError, match="exists already; give --camera"):
        gatewatch("calibrate", "walks.csv")
    gatewatch("calibrate", "walks.csv", "--camera", "north", "--width", 0.6)
    site = load_site("site.yaml")
    assert (site.cameras[0], site.gates[:3]) == (first.cameras[0], first.gates)
    assert [(gate.id, gate.width) for gate in site.gates_of("north")] == [
        (f"gate-{n}", 0.6) for n in (4, 5, 6)
    ]
    assert load_site("site.yaml.1.bak") == first


def test_after_a_knock_the_gates_keep_their_ids_and_places(folder, simulation):
    site = simulation.site.model_dump(mode="json", exclude_unset=True)
    site["cameras"][0]["source"] = {"kind": "network", "token_file": "tokens/1"}
    (folder / "site.yaml").write_text(yaml.safe_dump(site))
    before = load_site("site.yaml")
    knock = np.column_stack([Rotation.from_euler("xy", (9, 12), degrees=True).as_matrix(), np.zeros(3)])
    (folder / "knocked.csv").write_text(exports.own_csv(simulation.frames.transformed(knock)))
    assert "gates stay as they were" in gatewatch("calibrate", "knocked.csv", "--camera", "cam-1").stdout
    after = load_site("site.yaml")
    assert (after.gates, after.cameras[0].source) == (before.gates, before.cameras[0].source)
    assert alerts(after, "knocked.csv") == alerts(before)


def test_a_recording_that_cannot_calibrate_leaves_no_site_file(folder):
    (folder / "one.csv").write_text(exports.own_csv(recording(walker("a", (0, 0, 0), (3, 0, 3)))))
    with pytest.raises(GatewatchError, match=r"one\.csv: too few people walk through"):
        gatewatch("calibrate", "one.csv")
    assert not (folder / "site.yaml").exists()
