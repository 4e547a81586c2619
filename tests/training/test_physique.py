import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gatewatch.skeleton import CORE_JOINTS, Joint, bone_lengths
from gatewatch_training.physique import Physique
from tests.library.walkers import figure

TRACK = np.float32([figure(arm=angle, knee=angle) for angle in range(0, 90, 10)])
SEEDS = st.integers(0, 999).map(np.random.default_rng)


@given(SEEDS)
def test_habits_move_the_limbs_but_keep_the_bones_and_the_pelvis(rng):
    changed = Physique(swing=0.4, aim=15).apply(TRACK, CORE_JOINTS, rng)

    np.testing.assert_allclose(bone_lengths(changed), bone_lengths(TRACK), atol=1e-5)
    np.testing.assert_array_equal(changed[:, Joint.PELVIS], TRACK[:, Joint.PELVIS])
    assert np.abs(changed - TRACK).max() > 0.02


@given(SEEDS)
def test_each_bone_keeps_its_new_length_and_only_unseen_joints_are_unseen(rng):
    track = TRACK.copy()
    track[0, Joint.LEFT_ELBOW] = np.nan

    changed = Physique(length=0.1).apply(track, CORE_JOINTS, rng)

    ratios = bone_lengths(changed[1:]) / bone_lengths(track[1:])
    assert np.ptp(ratios, axis=0).max() < 1e-4 < np.abs(ratios - 1).max() <= 0.1001
    np.testing.assert_array_equal(np.isnan(changed), np.isnan(track))
