from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gatewatch.calibration.floor import find_floor
from gatewatch.calibration.survey import survey
from gatewatch.errors import GatewatchError
from gatewatch.frames import Frames
from gatewatch.readers import read_recording
from gatewatch.site import load_site
from gatewatch.skeleton import ANKLES, KNEES, Joint
from gatewatch_training.simulator import Scenario, simulate
from tests.library.walkers import SITE, recording, walker

TO_STATION = SITE.cameras[0].to_station


def square(matrix):
    return np.vstack([matrix, [0, 0, 0, 1]])


def errors(found, to_station):
    """Degrees of tilt, metres of the camera's height, and each lane's middle in the true station frame."""
    onto_truth = square(to_station) @ np.linalg.inv(square(found.to_station))
    lanes = np.array([onto_truth @ (lane.centre.real, lane.centre.imag, 0, 1) for lane in found.lanes])
    tilt = np.degrees(np.arccos(min(onto_truth[2, 2], 1)))
    return tilt, abs(found.to_station[2, 3] - to_station[2][3]), lanes[:, :2]


def seen_by_the_camera(*walkers):
    return recording(*walkers).transformed(np.linalg.inv(square(TO_STATION))[:3])


def walks(lanes=(-1, 0, 1), each=4):
    """From 3 m before the true barriers to 1 m past them, so that the paths alone mislead."""
    starts = enumerate(x for x in lanes for _ in range(each))
    return [walker(f"w{n}", (4 * n, x, -3), (4 * n + 3, x, 1)) for n, x in starts]


def hand_up(body, start, x, y, seconds=3):
    rows = walker(body, (start, x, y), (start + seconds, x, y))
    for _, _, joints in rows:
        joints[Joint.RIGHT_WRIST, 2] = joints[Joint.HEAD, 2] + 0.3
    return rows


@pytest.fixture(scope="module")
def crowd():
    return simulate(Scenario(seconds=80, seed=1, faults=0.5)).frames


@pytest.mark.parametrize("scene", ["clean-1", "rough-2", "rough-3", "rough-4"])
def test_real_peoples_walks_give_the_floor_and_the_lanes(scene, reference_data):
    folder = reference_data / "scenes" / scene
    site, found = load_site(folder / "site.yaml"), survey(read_recording(folder / "skeletons.csv.gz"))
    tilt, height, lanes = errors(found, site.cameras[0].to_station)
    assert tilt < 2
    assert height < 0.08
    assert lanes[:, 0] == pytest.approx([gate.centre[0] for gate in site.gates], abs=0.1)
    assert found.widths() == pytest.approx([0.8] * 3, abs=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_the_cameras_own_axes_do_not_matter(seed, crowd):
    turn = np.column_stack([Rotation.random(rng=seed).as_matrix(), np.zeros(3)])
    found = survey([crowd.transformed(turn)])
    tilt, height, lanes = errors(found, TO_STATION @ np.linalg.inv(square(turn)))
    assert tilt < 2
    assert height < 0.08
    assert lanes[:, 0] == pytest.approx([-1, 0, 1], abs=0.1)
    assert all(lane.inbound > lane.outbound for lane in found.lanes)


def test_the_floor_is_found_when_no_legs_are_seen(crowd):
    joints = crowd.joints.copy()
    joints[:, KNEES + ANKLES] = np.nan
    floor = find_floor(replace(crowd, joints=joints))
    assert floor[2, :3] @ TO_STATION[2][:3] > np.cos(np.radians(2))
    assert floor[2, 3] == pytest.approx(TO_STATION[2][3], abs=0.12)


def test_reverse_puts_the_paid_side_on_the_other_side(crowd):
    usual, other = survey([crowd]), survey([crowd], reverse=True)
    assert other.camera_place == pytest.approx(-usual.camera_place)
    assert [lane.outbound for lane in other.lanes] == [lane.inbound for lane in usual.lanes[::-1]]


def test_raised_hands_show_the_barriers():
    guessed = survey([seen_by_the_camera(*walks())])
    assert not guessed.barrier_known
    assert (errors(guessed, TO_STATION)[2][:, 1] < -0.5).all()

    hands = [hand_up(f"h{x}", 60 + 5 * x, x, 0) for x in (-1, 0, 1)]
    found = survey([seen_by_the_camera(*walks(), *hands)])
    assert found.barrier_known
    assert all(lane.marked for lane in found.lanes)
    np.testing.assert_allclose(errors(found, TO_STATION)[2], [(-1, 0), (0, 0), (1, 0)], atol=0.05)


def test_a_wave_or_a_poster_marks_nothing():
    wave, poster = hand_up("wave", 60, 0, 0, seconds=1), hand_up("poster", 70, 2.5, 0)
    assert not survey([seen_by_the_camera(*walks(), wave, poster)]).barrier_known


def test_a_measured_distance_shows_the_barriers():
    found = survey([seen_by_the_camera(*walks())], barrier_distance=3.2)
    assert found.barrier_known
    assert errors(found, TO_STATION)[2][:, 1] == pytest.approx([0] * 3, abs=0.05)


def test_a_stray_walk_makes_no_lane():
    stray = walker("stray", (80, 2.2, -3), (83, 2.2, 1))
    assert len(survey([seen_by_the_camera(*walks(), stray)]).lanes) == 3


def test_too_little_is_said_so():
    with pytest.raises(GatewatchError, match="nobody is in"):
        survey([Frames.empty(60)])
    with pytest.raises(GatewatchError, match="too few people walk"):
        survey([seen_by_the_camera(*walks(lanes=[0], each=2))])


def test_left_handed_axes_are_noticed(crowd):
    assert not survey([crowd]).looks_mirrored
    assert survey([replace(crowd, joints=crowd.joints * np.float32([-1, 1, 1]))]).looks_mirrored
