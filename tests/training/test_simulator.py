import numpy as np
import pytest

from gatewatch.clips import CLIP_TIMES, Clip
from gatewatch.errors import GatewatchError
from gatewatch.measures import measure
from gatewatch.resampling import resample
from gatewatch.skeleton import Joint, stature
from gatewatch_training.datasets.gates import HELD_OUT_STYLES, gate_examples
from gatewatch_training.simulator import Scenario, simulate
from gatewatch_training.simulator.body import Build
from gatewatch_training.simulator.styles import STYLES, headroom, perform


@pytest.mark.parametrize("name", STYLES)
def test_each_style_does_what_its_label_says(name):
    rng, style = np.random.default_rng(0), STYLES[name]
    for height in np.linspace(1.5, 1.95, 8):
        motion = perform(style, rng, Build.random(rng, height), 0.9, 0.8)
        along, hips = motion.joints[:, Joint.PELVIS, 1:].T
        assert motion.joints[..., 2].min() > -0.02
        assert stature(motion.joints) == pytest.approx(height, rel=0.1)
        assert along[-1] > 1.5 if style.behaviour else along.max() < 0.2
        if style.behaviour == "normal":
            assert motion.tap < motion.crossing()
        elif style.behaviour == "jump_over":
            assert hips[np.abs(along) < 0.3].max() > 0.9
        elif style.behaviour == "sneak_under":
            assert headroom(motion, 0.9) > -0.05
        clip = Clip(resample(motion.times - motion.crossing(), motion.joints, CLIP_TIMES))
        assert measure(clip).seated == (name == "wheelchair")


def test_a_seed_fixes_the_simulation():
    first, again, other = (simulate(Scenario(seconds=20, seed=seed)) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.frames.joints, again.frames.joints)
    assert first.truth == again.truth != other.truth


def test_faults_hide_joints_and_break_tracks():
    flawless, poor = (simulate(Scenario(seconds=60, faults=level)) for level in (0, 1))
    assert flawless.truth == poor.truth
    assert np.isfinite(flawless.frames.joints).all()
    assert np.isnan(poor.frames.joints).any()
    assert len(set(poor.frames.bodies)) > len(set(flawless.frames.bodies)) + 2


def test_an_empty_station_has_no_rows():
    night = simulate(Scenario(seconds=10, passages_per_minute=0))
    assert (len(night.frames), night.frames.until, night.truth) == (0, 10, [])


def test_refuses_a_scenario_out_of_range():
    with pytest.raises(GatewatchError, match="fps must be from 5 to 120"):
        Scenario(fps=0)


def test_validation_has_its_own_styles():
    train, validation = (gate_examples(150, 0, split) for split in ("train", "validation"))
    assert not any(example.person.startswith(HELD_OUT_STYLES) for example in train)
    assert any(example.person.startswith(HELD_OUT_STYLES) for example in validation)


def test_validation_has_its_own_performers(reference_data):
    mocap = reference_data / "data" / "cmu-mocap"
    train, validation = (gate_examples(200, 0, split, mocap) for split in ("train", "validation"))
    assert not {example.person for example in train} & {example.person for example in validation}
    for examples in (train, validation):
        assert len({example.label for example in examples if example.person.startswith("cmu")}) == 3
