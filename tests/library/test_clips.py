import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewatch.clips import Clip
from gatewatch.errors import GatewatchError
from gatewatch.infrared import InfraredFrame, infrared_clip
from gatewatch.resampling import resample
from gatewatch.skeleton import ANKLES, KNEES, stature
from tests.library.walkers import figure


def test_a_packed_clip_comes_back_whole():
    frames = [
        InfraredFrame(t, b"jpeg", (0, 0, 99, 99), {"a": (t, 2, 30, 40), "b": (0, 0, 90, 90)}) for t in (1, 5)
    ]
    person = np.stack([figure()] * 3).astype(np.float32)
    person[1, 4] = np.nan
    clip = Clip(person, person + 1, barrier_height=1.1, infrared=infrared_clip(frames, ["a"]))
    back = Clip.unpack(clip.pack())
    np.testing.assert_array_equal([back.person, back.other], [clip.person, clip.other])
    assert (back.barrier_height, back.infrared, back.infrared.box) == (1.1, clip.infrared, (1, 2, 30, 40))


@given(st.binary(max_size=40))
def test_garbage_is_no_clip(garbage):
    with pytest.raises(GatewatchError):
        Clip.unpack(garbage)


@pytest.mark.parametrize("angles", [{}, {"lean": 80, "knee": 100, "arm": 60}, {"thigh": 110, "knee": 140}])
@pytest.mark.parametrize("height", [1.0, 1.75])
def test_stature_does_not_depend_on_the_pose_or_need_the_legs(angles, height):
    joints = figure(height, **angles)[None]
    assert stature(joints) == pytest.approx(height, rel=0.06)
    joints[:, [*KNEES, *ANKLES]] = np.nan
    assert stature(joints) == pytest.approx(height, rel=0.1)


def test_a_child_whose_legs_are_guessed_at_an_adults_length_stays_a_child():
    joints = figure(1.0)[None]
    joints[:, KNEES, 2] -= 0.2
    joints[:, ANKLES, 2] -= 0.4
    assert stature(joints) == pytest.approx(1.0, rel=0.1)


@given(st.lists(st.booleans(), min_size=40, max_size=40))
def test_resampling_bridges_short_holes_and_leaves_long_ones(hidden):
    times = np.arange(40) / 11
    joints = np.repeat(times, 6).reshape(40, 2, 3)
    joints[hidden, 0] = np.nan
    sampled, seen = resample(times, joints, times), times[~np.array(hidden)]
    np.testing.assert_allclose(sampled[:, 1, 0], times, atol=1e-5)
    for time, value in zip(times, sampled[:, 0, 0], strict=True):
        hole = min(seen[seen >= time], default=np.inf) - max(seen[seen <= time], default=-np.inf)
        assert value == pytest.approx(time, abs=1e-5) if hole <= 0.3 else np.isnan(value)
