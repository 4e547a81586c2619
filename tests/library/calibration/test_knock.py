from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gatewatch.analysis import analyze_frames
from gatewatch.calibration.jolt import jolt_fault
from gatewatch.calibration.knock import KnockDetector
from gatewatch.frames import Frames
from gatewatch.readers import read_recording
from gatewatch.site import load_site
from gatewatch_training.datasets.gates import gate_examples
from gatewatch_training.simulator import Scenario, simulate
from tests.library.walkers import SITE, recording, sightings, walker


@pytest.fixture(scope="module")
def crowd():
    return simulate(Scenario(seconds=120, seed=2, fraud_share=0.2, faults=0.5)).frames


def knocked(frames, axis, degrees, during=(0, np.inf)):
    """In the station frame, by a calibration from before the camera turned about one of its own axes."""
    turn = Rotation.from_euler(axis, degrees, degrees=True).as_matrix().astype(np.float32)
    turned = (during[0] <= frames.times) & (frames.times < during[1])
    joints = np.where(turned[:, None, None], frames.joints @ turn.T, frames.joints)
    return replace(frames, joints=joints).transformed(SITE.cameras[0].to_station)


def faults(frames, site=SITE):
    return [passage.camera_fault for passage, _ in sightings(frames, site)]


def test_jumpers_and_a_poor_tracker_are_no_knock(crowd):
    assert set(faults(knocked(crowd, "x", 0))) == {None}


@pytest.mark.parametrize("scene", ["clean-1", "rough-2", "rough-3", "rough-4"])
def test_real_people_and_a_calibration_one_degree_off_are_no_knock(scene, reference_data):
    folder = reference_data / "scenes" / scene
    site, frames = (
        load_site(folder / "site.yaml"),
        Frames.join(list(read_recording(folder / "skeletons.csv.gz"))),
    )
    assert set(faults(frames.transformed(site.cameras[0].to_station), site)) == {None}


@pytest.mark.parametrize(("axis", "degrees"), [("x", 7), ("x", -7), ("y", 12), ("z", 12)])
def test_a_knock_about_any_axis_is_noticed_and_stays_so(crowd, axis, degrees):
    found = faults(knocked(crowd, axis, degrees))
    assert len(found) > 30
    assert all(found[20:])
    assert "Calibrate it again" in found[-1]


def test_the_fault_ends_when_the_camera_is_put_back(crowd):
    found = faults(knocked(crowd, "x", 10, during=(20, 60)))
    assert not found[0]
    assert any(found)
    assert not found[-1]


@pytest.mark.parametrize("degrees", [10, 25, -10, -25])
def test_a_knocked_camera_accuses_nobody_who_only_walked(degrees):
    honest = simulate(Scenario(seconds=60, seed=6, fraud_share=0, faults=0.3)).frames
    rulings = [found.ruling for found in analyze_frames([knocked(honest, "x", degrees, (15, 60))], SITE)]
    assert rulings[-1].passage.camera_fault
    assert not any(ruling.alert for ruling in rulings)


@pytest.mark.parametrize(
    ("start", "metres", "seconds", "feat"),
    [
        (2.05, -1.3, 0.1, "sink"),
        (1.7, 1.5, 0.4, "higher"),
        (1.7, 0.5, 0.01, "faster"),
        (1.7, 0.6, 0.2, "on air"),
    ],
)
def test_someone_caught_in_the_swing_is_spared_and_the_next_person_is_judged(start, metres, seconds, feat):
    frames = recording(walker("a", (0, 0, -2), (4, 0, 2)), walker("b", (10, 0, -2), (14, 0, 2)))
    share = np.clip((frames.times - start) / seconds, 0, 1) * (frames.times < 10)
    frames.joints[..., 2] += metres * share[:, None]

    caught, following = (found.ruling for found in analyze_frames([frames], SITE))

    assert feat in caught.passage.camera_fault
    assert (caught.alert, following.passage.camera_fault) == (None, None)


def test_hardly_any_simulated_fraud_looks_like_a_jolt():
    frauds = [example.clip for example in gate_examples(800, seed=0) if example.label != "normal"]
    assert np.mean([bool(jolt_fault(clip)) for clip in frauds]) < 0.01


def test_its_alerts_are_withheld(crowd):
    rulings = [found.ruling for found in analyze_frames([knocked(crowd, "z", 12)], SITE)]
    during = [ruling for ruling in rulings if ruling.passage.camera_fault]
    assert any(ruling.withheld for ruling in during)
    assert not any(ruling.alert for ruling in during)


def test_the_evidence_survives_a_restart(crowd):
    steady, restarted = KnockDetector(), KnockDetector()
    for passage, clip in sightings(knocked(crowd, "x", -7)):
        restarted = KnockDetector(restarted.state())
        for detector in (steady, restarted):
            detector.add(clip.person, SITE.gate(passage.gate))
        assert restarted.fault == steady.fault
    assert steady.fault
