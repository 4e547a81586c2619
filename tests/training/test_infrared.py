import numpy as np
import pytest

from gatewatch.clips import CLIP_TIMES, Clip
from gatewatch.errors import GatewatchError
from gatewatch.site import Gate
from gatewatch.skeleton import Joint
from gatewatch_training.simulator.infrared import InfraredView, looking_at, render_clip

ARM = [(0.2, 0, 1.45), (0.25, 0, 1.15), (0.25, 0, 0.9)]
LEG = [(0.1, 0, 0.95), (0.1, 0, 0.5), (0.1, 0, 0.08)]
MIRROR = (-1, 1, 1)
SPINE = [(0, 0, 0.95), (0, 0, 1.45), (0, 0, 1.65)]
STANDING = np.vstack([SPINE, np.multiply(ARM, MIRROR), ARM, np.multiply(LEG, MIRROR), LEG]).astype(np.float32)
GATE = Gate(id="gate-1", camera="cam-1", centre=(0, 0), entry=(0, 1))


def brightening(camera, place, joint):
    """How much a person at `place` adds to the reading where one of their joints falls."""
    view = InfraredView(looking_at(camera, (0, 0, 0.9)), [GATE])
    person = STANDING[None] + np.float32((*place, 0))
    x, y = view.project(person)[0, joint, :2].round().astype(int)
    with_, without = (
        view.render(people, np.full((len(people), 3), 0.9), np.random.default_rng(0))
        for people in (person, person[:0])
    )
    return int(with_[y, x]) - int(without[y, x])


def walk(x=0.0):
    return (STANDING + np.array([(x, 1.3 * time, 0) for time in CLIP_TIMES])[:, None]).astype(np.float32)


def test_readings_fall_with_distance():
    near, far = (brightening((0, -3, 1.6), (0, y), Joint.HEAD) for y in (-1, 1))
    assert near / far == pytest.approx(4, rel=0.2)


def test_a_cabinet_hides_the_legs_but_not_the_head():
    assert brightening((3, 0, 1.6), (0, 0), Joint.LEFT_KNEE) == 0
    assert brightening((3, 0, 1.6), (0, 0), Joint.HEAD) > 300


def test_a_clip_is_rendered_at_the_edges_rate_and_repeatably():
    clip = Clip(walk(), walk(1.0))
    first, again, different = (render_clip(clip, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert first == again != different
    assert first.rendered
    assert 20 <= len(first.frames) <= 22
    assert set(first.frames[-1].bodies) == {"person", "other"}


def test_a_body_that_the_tracker_lost_for_a_moment_is_still_drawn():
    gappy = walk()
    gappy[10:20] = np.nan
    whole, bridged = (render_clip(Clip(track), np.random.default_rng(0)) for track in (walk(), gappy))
    assert [frame.time for frame in bridged.frames] == [frame.time for frame in whole.frames]


def test_a_clip_far_from_the_gate_is_refused():
    with pytest.raises(GatewatchError, match="near the gate"):
        render_clip(Clip(walk(30.0)), np.random.default_rng(0))
