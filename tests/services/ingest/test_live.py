import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest

from gatewatch.analysis import analyze
from gatewatch.errors import GatewatchError
from gatewatch.frames import Frames
from gatewatch.readers import read_infrared, read_recording
from gatewatch.settings.source import PluginSettings
from gatewatch_services.ingest import device
from gatewatch_services.ingest.packer import Packer
from gatewatch_services.ingest.plans import Plan
from gatewatch_services.ingest.record import plan_from_options, record
from gatewatch_services.ingest.sources import Capture, open_source
from gatewatch_training.simulator import Scenario, simulate
from tests.services.ingest.fake_plugin import AT_THE_GATE, picture
from tests.services.ingest.rig import SCENARIO, SIMULATOR, Bus, metric, play, serving, write_site
from tests.support import eventually

SOMEBODY = Capture(0, ["1"], AT_THE_GATE, infrared=picture)
NOBODY = Capture(0, [], np.empty((0, 15, 3)), infrared=picture)
RECORD = [sys.executable, "-m", "gatewatch_services", "record"]


def packed(captures):
    site = SCENARIO.site()
    packer = Packer(Plan(site.cameras[0], PluginSettings(kind="plugin", name="fake"), site.gates, 0.1))
    stamped = [replace(capture, time=number / 30) for number, capture in enumerate(captures)]
    return [batch for capture in stamped if (batch := packer.add(capture, 1000 + capture.time))]


def lives(diary):
    return diary.read_text().count("opened") if diary.exists() else 0


def test_frames_are_packed_by_tenths_until_the_last_passage_has_closed():
    batches = packed([SOMEBODY] * 31 + [NOBODY] * 150)
    assert [batch.read for batch in batches[1:32]] == [3] * 31
    assert batches[-1].read >= 14
    assert sum(len(batch.pictures) for batch in batches) == 11


def test_nobody_far_from_the_gates_is_pictured():
    bystander = replace(SOMEBODY, joints=AT_THE_GATE + np.array((8, 0, 0)), infrared=pytest.fail)
    assert not any(batch.pictures for batch in packed([bystander] * 9))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"joints": AT_THE_GATE * 1000}, "not millimetres"),
        ({"joints": AT_THE_GATE[:, :14]}, "shape"),
        ({"bodies": [1]}, "as text"),
        ({"bodies": ["1", "1"]}, "an id of its own"),
        ({"bodies": list(map(str, range(33)))}, "limit of 32"),
        ({"joint_names": ("head",)}, "core joints"),
    ],
)
def test_a_plugins_mistake_is_named(change, message):
    with pytest.raises(GatewatchError, match=message):
        packed([replace(SOMEBODY, **change)])


def test_a_clock_that_stands_still_is_named():
    site = SCENARIO.site()
    packer = Packer(Plan(site.cameras[0], PluginSettings(kind="plugin", name="fake"), site.gates, 0.1))
    with pytest.raises(GatewatchError, match="time has not advanced"):
        for number in range(400):
            packer.add(SOMEBODY, number / 30)


def test_an_unknown_plugin_is_named_beside_those_installed(plugin):
    with pytest.raises(GatewatchError, match=r"no plug-in named 'other'.*fake"):
        open_source(PluginSettings(kind="plugin", name="other"))


def test_cameras_that_fail_come_back_and_disturb_no_other(tmp_path, plugin, monkeypatch):
    monkeypatch.setattr(device, "CLOSING_SECONDS", 0.2)
    failing = {failure: plugin(failure, first_life_ends=failure) for failure in ("error", "crash", "hang")}
    failing["hang"]["frame_timeout"] = 1
    steady = plugin("steady") | {"frame_timeout": 60}
    with serving(write_site(tmp_path, {"cam-1": steady, **failing})) as bus:
        eventually(lambda: all(len(bus.skeletons(camera)) > 1 for camera in failing))
        eventually(lambda: all(len(bus.frames(camera)) > 15 for camera in ("cam-1", *failing)))
        monkeypatch.setattr(device, "CLOSING_SECONDS", 30)
    for camera in failing:
        assert lives(tmp_path / camera) >= 2
        assert (np.diff(bus.frames(camera).times) > 0).all()
    assert metric("drops_total", what="connections", cause="source_failed") >= len(failing)
    assert lives(tmp_path / "steady") == 1
    assert (tmp_path / "steady").read_text().endswith("closed\n")
    assert bus.frames().until == pytest.approx(time.time(), abs=60, rel=0)
    assert bus.pictures()


def test_retries_come_ever_less_often(tmp_path, monkeypatch):
    waits = []

    def unplugged(self):
        self._stopping.wait = lambda delay: waits.append(delay) or len(waits) < 7 or self.stop()
        raise GatewatchError("no camera is connected")

    monkeypatch.setattr(device.Device, "_batches", unplugged)
    with serving(write_site(tmp_path, {"cam-1": {"kind": "zed"}})):
        eventually(lambda: len(waits) == 7)
    assert waits == [1, 2, 4, 8, 16, 30, 30]


def test_cameras_are_added_and_removed_while_the_rest_run(tmp_path, plugin):
    def last_seen(camera):
        return metric("camera_last_seen_timestamp_seconds", station="riverside", camera=camera)

    with serving(write_site(tmp_path, {"cam-1": SIMULATOR, "old": plugin("old")})) as bus:
        eventually(lambda: bus.skeletons() and bus.skeletons("old"))
        write_site(tmp_path, {"cam-1": SIMULATOR, "new": SIMULATOR})
        eventually(lambda: bus.skeletons("new"))
        assert not psutil.pid_exists(int((tmp_path / "old").read_text().split()[2]))
        assert last_seen("new") > last_seen("old") == 0

        (tmp_path / "site.yaml").write_text("station: [")
        seen = last_seen("new")
        eventually(lambda: last_seen("new") > seen + 2)
    assert len({message.run for message in bus.skeletons()}) == 1
    assert metric("frames_total", station="riverside", camera="cam-1") >= len(set(bus.frames().times))


def test_through_a_long_outage_the_newest_skeletons_survive_and_the_gap_shows(tmp_path, plugin):
    def drops(what):
        return metric("drops_total", what=what, cause="buffer_full")

    bus, before = Bus(), (drops("skeletons"), drops("infrared"))
    bus.set_reachable(False)
    with serving(write_site(tmp_path, {"cam-1": plugin("diary")}, buffer_megabytes=0.005), bus):
        eventually(lambda: drops("skeletons") > before[0] + 2)
        bus.set_reachable(True)
    sequences = [message.sequence for message in bus.skeletons()]
    assert sequences == sorted(sequences)
    assert sequences[-1] + 1 - len(sequences) == drops("skeletons") - before[0]
    assert drops("infrared") > before[1]


@pytest.mark.parametrize(
    ("sources", "only", "message"),
    [({"cam-1": None}, (), "no camera has a source"), ({"cam-1": SIMULATOR}, ["cam-9"], "no camera 'cam-9'")],
)
def test_with_nothing_to_serve_ingest_says_so(tmp_path, sources, only, message):
    with pytest.raises(GatewatchError, match=message):
        play(write_site(tmp_path, sources), only=only)


def test_a_killed_recorder_leaves_a_readable_file_and_frees_the_camera(tmp_path, plugin):
    output, site_file = tmp_path / "walk.mcap", write_site(tmp_path, {"cam-1": plugin("diary")})
    with subprocess.Popen([*RECORD, output, "--site", site_file]) as recorder:
        try:
            eventually(lambda: output.exists() and output.stat().st_size > 30_000)
            child = psutil.Process(int((tmp_path / "diary").read_text().split()[2]))
        finally:
            recorder.kill()
    frames = Frames.join(list(read_recording(output)))
    assert frames.until > output.stat().st_mtime - 20
    assert len(frames) >= 20
    np.testing.assert_array_equal(frames.joints[-1], AT_THE_GATE[0])
    assert next(iter(read_infrared(output))).bodies == {"1": (300, 200, 341, 401)}
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


def test_recording_stops_by_itself_and_can_leave_out_infrared(tmp_path, plugin):
    output, site_file = tmp_path / "walk.mcap", write_site(tmp_path, {"cam-1": plugin("diary")})
    subprocess.run([*RECORD, output, "--site", site_file, "--seconds", "0.5", "--no-infrared"], check=True)
    assert np.ptp(Frames.join(list(read_recording(output))).times) >= 0.5
    assert not list(read_infrared(output))


def test_a_recording_of_the_simulator_gives_its_passages_with_infrared(tmp_path):
    site, plan = plan_from_options("simulator", ["seconds=30", "seed=3", "loop=false", "speed=1e6"])
    record(tmp_path / "walk.mcap", site, plan, None, threading.Event(), lambda _: None)
    findings = list(analyze(tmp_path / "walk.mcap", site))
    assert len(findings) == len(simulate(Scenario(seconds=30, seed=3)).truth) > 3
    assert all(finding.clip.infrared.rendered for finding in findings)


def test_recording_a_camera_that_cannot_be_opened_says_why_and_leaves_no_file(tmp_path):
    options = ["--source", "azure_kinect", "--set", f"sensor_library={tmp_path / 'absent.so'}"]
    result = subprocess.run([*RECORD, tmp_path / "walk.mcap", *options], capture_output=True, text=True)
    assert result.returncode == 1
    assert "install it, or set sensor_library" in result.stderr
    assert not list(tmp_path.iterdir())
