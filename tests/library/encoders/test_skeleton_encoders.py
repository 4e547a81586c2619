from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter

from gatewatch.clips import Clip
from gatewatch.encoders import Encoding
from gatewatch.encoders.infrared_crop import InfraredCrop
from gatewatch.encoders.kinematics import Kinematics
from gatewatch.encoders.sequences import fill_unseen, resample_by_travel, resize
from gatewatch.encoders.skeleton_map import SkeletonMap
from gatewatch.encoders.spmf import JET, Spmf, equalise, smooth
from gatewatch.errors import GatewatchError
from gatewatch.skeleton import CORE_JOINTS

ENCODERS = [
    Kinematics(),
    Kinematics(at_gate=False, by_travel=0.7),
    Kinematics(at_gate=False),
    Spmf(),
    Spmf(enhanced=False),
    SkeletonMap(size=32),
]


def track(frames=32, joints=15, seed=0):
    return np.random.default_rng(seed).uniform(-0.5, 1.5, (frames, joints, 3)).astype(np.float32)


@pytest.mark.parametrize("encoder", ENCODERS, ids=repr)
@given(frames=st.integers(1, 70), hidden=st.sampled_from([0, 0.1, 0.9, 1]), seed=st.integers(0, 99))
def test_any_clip_encodes_to_finite_numbers_of_one_shape(encoder, frames, hidden, seed):
    person, rng = track(frames, seed=seed), np.random.default_rng(seed)
    person[rng.random((frames, 15)) < hidden] = np.nan
    person[rng.random(frames) < hidden] = np.nan
    clip, before = Clip(person, person[::-1]), person.copy()

    together = encoder.encode([clip, Clip(track())])

    assert together.dtype == np.float32
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together[0], encoder.encode([clip])[0], atol=1e-5)
    np.testing.assert_array_equal(person, before)


def test_swift_sees_heights_that_the_papers_encoders_cannot():
    clip = Clip(track())
    lifted = Clip(clip.person + np.float32([0, 0, 0.5]))

    def change(encoder, other):
        return np.abs(encoder.encode([clip]) - encoder.encode([other])).max()

    assert change(Kinematics(), lifted) == pytest.approx(0.5)
    assert change(Kinematics(), replace(clip, barrier_height=1.2)) == pytest.approx(0.3)
    assert change(SkeletonMap(), lifted) < 1e-5
    assert change(Spmf(enhanced=False), lifted) < 0.01


def test_sampling_by_travel_spends_few_frames_on_a_pause():
    along = np.float32([0] * 50 + list(range(11)))

    sampled = resample_by_travel(np.tile(along[:, None, None], (1, 2, 3)), 11, 0.99)

    np.testing.assert_allclose(sampled[:, 0, 0], range(11), atol=0.1)


def test_gaps_are_bridged_and_ends_held():
    joints = np.full((6, 3, 3), np.nan, np.float32)
    joints[1, 0], joints[4, 0], joints[:, 1] = 1, 4, 0

    filled = fill_unseen(joints)[..., 0]

    np.testing.assert_allclose(filled[:, 0], [1, 1, 2, 3, 4, 4])
    np.testing.assert_allclose(filled[:, 2], filled[:, 0] / 2)


@pytest.mark.parametrize(("rows", "method"), [(380, cv2.INTER_AREA), (13, cv2.INTER_LINEAR)])
def test_resizing_agrees_with_opencv(rows, method):
    image = np.random.default_rng(0).random((rows, rows), np.float32)
    np.testing.assert_allclose(
        resize(image, 32), cv2.resize(image, (32, 32), interpolation=method), atol=1e-4
    )


def test_smoothing_agrees_with_scipy():
    np.testing.assert_allclose(
        smooth(track()), savgol_filter(track(), 5, 2, axis=0, mode="nearest"), atol=1e-5
    )


def test_spmf_alternates_poses_and_motions_with_distances_above_directions():
    joints = np.float32([[[0, 0, 0], [1, 0, 0]], [[0, 0, 2], [0, 0.5, 0]]])

    image = Spmf(enhanced=False, longest_distance=2).image(Clip(joints, joint_names=("a", "b")))

    assert image.shape == (3, 2, 3)
    np.testing.assert_array_equal(image[:, 0], JET[:, [127, 63, 255]])
    np.testing.assert_array_equal(image[:, 1, :2].T, [[0, 127, 127], [127, 0, 127]])


def test_spmf_at_a_gate_measures_from_the_floor_and_the_barrier():
    over = Clip(np.float32([[[0, 0, 1.5]]]), joint_names=("a",), barrier_height=1)

    image = Spmf(enhanced=False, at_gate=True, longest_distance=2).image(over)

    np.testing.assert_array_equal(image[:, :3, 0], JET[:, [127, 191, 63]])


def test_each_region_is_equalised_by_the_papers_formula():
    image = np.random.default_rng(0).integers(100, 120, (3, 40, 8), np.uint8)
    band = image[1, 20:, 2:4]
    expected = [[255 * np.sum(band <= level) // band.size for level in row] for row in band]

    np.testing.assert_array_equal(equalise(image, (2, 4))[1, 20:, 2:4], expected)


def test_the_skeleton_map_puts_both_people_in_the_first_ones_frame():
    person, other = track(), track(seed=1)
    other[:5] = np.nan
    encoder = SkeletonMap().fitted([Clip(person, other)])

    image = encoder.image(Clip(person, other))

    metres = (
        image * (encoder.highest - encoder.lowest) + encoder.lowest + person[0, :2].mean(0)[:, None, None]
    )
    np.testing.assert_allclose(metres[:, :15], person.T, atol=1e-5)
    np.testing.assert_allclose(metres[:, 15:, 5:], other[5:].T, atol=1e-5)
    assert not image[:, 15:, :5].any()
    assert not encoder.image(Clip(person))[:, 15:].any()
    assert encoder.image(Clip(person * 10)).max() == 1


def test_an_encoding_picks_its_joints_by_name():
    joints, names = track(joints=16), (*CORE_JOINTS, "nose")
    shuffled = Clip(joints[:, ::-1], joint_names=names[::-1])

    encoded = Encoding(Spmf()).encode([shuffled, Clip(joints[:, :15])])["skeleton"]

    np.testing.assert_array_equal(*encoded)
    with pytest.raises(GatewatchError, match="lacks the joints nose"):
        Encoding(Spmf(), joints=names).encode([Clip(track())])
    with pytest.raises(GatewatchError, match="reads infrared"):
        Encoding(Spmf(), InfraredCrop()).encode([Clip(track())])
