import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from gatewatch.analysis import analyze, analyze_frames
from gatewatch.errors import InputError
from gatewatch.readers import Findings, names, read_infrared, text
from gatewatch.readers.ntu import read_ntu_pixels
from gatewatch.readers.trackers import TRACKERS
from gatewatch.recordings import recording_to
from gatewatch.skeleton import CORE_JOINTS, SHOULDERS, Joint
from gatewatch_training.simulator import Scenario, simulate
from tests.library.readers import exports
from tests.library.readers.exports import EXPORTS


@pytest.mark.parametrize("name", EXPORTS)
def test_each_format_gives_back_the_frames(name, frames, read):
    write, form, start = EXPORTS[name]
    findings = Findings()
    got = read(write(frames), name, findings)
    assert findings.format == form
    assert got.joint_names[: len(CORE_JOINTS)] == CORE_JOINTS
    np.testing.assert_allclose(got.times - start, frames.times, atol=1e-3)
    assert (
        len(set(zip(got.bodies, frames.bodies, strict=True)))
        == len(set(frames.bodies))
        == len(set(got.bodies))
    )
    # Some trackers have no pelvis or neck of the core's kind, which are then derived.
    np.testing.assert_allclose(got.joints[:, Joint.HEAD : 15], frames.joints[:, Joint.HEAD :], atol=1e-3)
    assert np.nanmedian(np.abs(got.joints[:, : Joint.HEAD] - frames.joints[:, : Joint.HEAD])) < 0.03


@pytest.fixture(scope="module")
def station():
    simulation = simulate(Scenario(seconds=22, seed=4, fraud_share=0.6, faults=0.3))
    frames = simulation.frames.transformed(simulation.site.cameras[0].to_station)
    return simulation, [found.ruling for found in analyze_frames([frames], simulation.site, simulation.fares)]


@pytest.mark.parametrize("name", EXPORTS)
def test_one_station_gives_the_same_alerts_in_each_format(name, station, tmp_path):
    (simulation, expected), (write, _, start) = station, EXPORTS[name]
    (tmp_path / name).write_text(write(simulation.frames))
    fares = tmp_path / "fares.csv"
    fares.write_text(
        "time,gate\n" + "".join(f"{start + fare.time},{fare.gate}\n" for fare in simulation.fares)
    )
    rulings = [found.ruling for found in analyze(tmp_path / name, simulation.site, fares)]

    def told(rulings):
        return sorted((r.passage.gate, n, r.passage.direction, r.alert or "") for n, r in enumerate(rulings))

    assert {"jump_over", "sneak_under"} <= {ruling.alert for ruling in expected}
    assert told(rulings) == told(expected)
    assert [r.passage.time - start for r in rulings] == pytest.approx(
        [r.passage.time for r in expected], abs=0.05
    )


@pytest.mark.parametrize("name", ["own.csv", "kinect-long.csv", "S001C001P001R001A001.skeleton"])
def test_where_the_blocks_fall_changes_nothing(name, frames, read, monkeypatch):
    content = EXPORTS[name][0](frames)
    whole = read(content, name)
    monkeypatch.setattr(text, "BLOCK", 9001)
    pieces = read(content, name)
    assert pieces.bodies == whole.bodies
    np.testing.assert_array_equal(pieces.joints, whole.joints)


@pytest.mark.parametrize(
    ("column", "joint", "field"),
    [
        ("SpineBase_x", "pelvis", "x"),
        ("PELVIS (c)", "pelvis", "confidence"),
        ("joint_left_knee.z", "left_knee", "z"),
        ("K4ABT_JOINT_HANDTIP_RIGHT_POSITION_Y", "right_hand_tip", "y"),
        ("JointType_AnkleLeft CameraX", "left_ankle", "x"),
        ("x_RShoulder", "right_shoulder", "x"),
        ("HipRightTrackingState", "right_hip", "confidence"),
        ("head z [mm]", "head", "z"),
        ("y12", 12, "y"),
        ("J07_x", 7, "x"),
    ],
)
def test_spellings_of_columns(column, joint, field):
    assert names.joint_field(column) == (joint, field)


@pytest.mark.parametrize(
    "column", ["head_qx", "Head.Orientation.X", "HeadColorX", "JOINT_NECK.rot", "index", "time"]
)
def test_columns_that_are_no_position(column):
    assert names.joint_field(column) is None


@pytest.mark.parametrize("tracker", TRACKERS.values(), ids=TRACKERS)
def test_every_tracker_supplies_every_core_joint_and_loses_none_of_its_own(tracker):
    positions = np.random.default_rng(0).uniform(1, 2, (len(tracker.native_names), 3))
    joints = dict(zip(tracker.map.joint_names, tracker.map.joints(positions), strict=True))
    assert np.isfinite([joints[name] for name in CORE_JOINTS]).all()
    for name, position in zip(tracker.map.native_order, positions, strict=True):
        assert not name or joints[name] == pytest.approx(position)


def test_nuitracks_neck_is_put_between_the_shoulders(frames, read):
    got = read(exports.nuitrack_table(frames))
    np.testing.assert_allclose(got.joints[:, Joint.NECK], got.joints[:, SHOULDERS].mean(axis=1), atol=1e-5)


def test_kinect_json_without_times_runs_at_the_sensors_rate(frames, read):
    findings = Findings()
    got = read(exports.kinectron_json(frames, timed=False), "bodies.json", findings)
    assert set(np.diff(got.times).round(4)) == {0, 0.0333}
    assert "30 frames a second" in findings.notes[0]


def test_other_files_without_times_need_a_rate(frames, read):
    content = "".join(line.split(";", 1)[1] for line in exports.azure_table(frames).splitlines(keepends=True))
    with pytest.raises(InputError, match=r"no times; set reading\.rate"):
        read(content)
    assert np.diff(read(content, rate=15).times).max() == pytest.approx(1 / 15)


def test_people_without_ids_are_told_apart_within_a_frame(frames, read):
    lines = (line.split(";") for line in exports.azure_table(frames).splitlines())
    got = read("\n".join(";".join([time, *rest]) for time, _, *rest in lines))
    assert len(set(zip(got.times, got.bodies, strict=True))) == len(frames)


def test_a_recording_may_start_with_nobody_in_view(frames, read):
    nobody = "".join(f"{n * 333_333},0{',0' * 100},\n" for n in range(300))
    findings = Findings()
    got = read(nobody + exports.kinect_headerless(frames.shifted(10)), findings=findings)
    assert (len(got), findings.empty_frames, findings.start) == (len(frames), 300, 0)


def test_a_tracker_stopped_in_mid_row_loses_only_that_row(frames, read, caplog):
    content = exports.azure_table(frames)
    assert len(read(content[:-400])) == len(frames) - 1
    assert "cut short" in caplog.text
    lines = content.splitlines()
    lines[9] = lines[9][:-400]
    with pytest.raises(InputError, match=r"line 10: the row has \d+ cells where 130"):
        read("\n".join(lines))


def test_unnamed_joints_in_an_unknown_order_are_refused(frames, read):
    shuffled = replace(frames, joints=frames.joints[:, np.random.default_rng(1).permutation(15)])
    with pytest.raises(InputError, match="do not make a person"):
        read(exports.azure_numbered(shuffled))
    with pytest.raises(InputError, match="no known tracker's joints"):
        read(exports.kinect_headerless(shuffled))


def test_bodies_that_zed_has_lost_are_left_out(frames, read):
    assert len(read(exports.zed_json(frames).replace('"OK"', '"SEARCHING"', 7), "z.json")) == len(frames) - 7


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda text: text[: len(text) // 2].rpartition("\n")[0],
            r"line \d+: not valid JSON: the file is cut short",
        ),
        (
            lambda text: text.replace('"frame_id": 3,', '"frame_id" 3,'),
            r"line \d{4}: not valid JSON: expected ':'",
        ),
        (lambda _: '{"frames": []}', "no skeletons found"),
        (lambda _: "[" * 100_000, "nested deeper than the limit"),
        (
            lambda text: text.replace('"joint_positions": [', '"joint_positions": [[1, 2, 3],'),
            "33 unnamed joints",
        ),
    ],
)
def test_damaged_json(damage, message, frames, read):
    with pytest.raises(InputError, match=message):
        read(damage(json.dumps(json.loads(exports.azure_json(frames)), indent=1)), "azure.json")


def test_a_cut_ntu_file_names_its_last_line(frames, read):
    lines = exports.ntu_skeleton(frames).splitlines()[:-3]
    with pytest.raises(InputError, match=f"line {len(lines)}: the file is cut short"):
        read("\n".join(lines), "cut.skeleton")


def test_ntus_video_is_cropped_round_its_people(frames, tmp_path):
    frames = frames.shifted(-frames.times[0])
    path = tmp_path / "S001C001P001R001A001.skeleton"
    path.write_text(exports.ntu_skeleton(frames))
    assert not list(read_infrared(path))
    video = cv2.VideoWriter(
        str(tmp_path / f"{path.stem}_ir.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (512, 424)
    )
    for number in range(61):
        video.write(np.full((424, 512, 3), 4 * number, np.uint8))
    video.release()

    pictures = list(read_infrared(path))
    assert [picture.time for picture in pictures] == pytest.approx(np.unique(frames.times), abs=1e-3)
    for picture in pictures:
        image = cv2.imdecode(np.frombuffer(picture.image, np.uint8), cv2.IMREAD_GRAYSCALE)
        assert image.mean() == pytest.approx(picture.time * 120, abs=3)
    assert set(read_ntu_pixels(path)) == {body for picture in pictures for body in picture.bodies}


def test_gatewatchs_own_recordings_are_known_by_their_contents(frames, read, tmp_path):
    with recording_to(tmp_path / "a.mcap", "cam-1") as recorder:
        recorder.write(frames)
    np.testing.assert_array_equal(read((tmp_path / "a.mcap").read_bytes(), "renamed").joints, frames.joints)
