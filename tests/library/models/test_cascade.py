from dataclasses import replace

import numpy as np
import pytest

from gatewatch.events import BEHAVIOURS, Opinion, Sighting
from gatewatch.models.cascade import Cascade, Plan, combine, consensus
from gatewatch.models.runtimes import rechecking
from gatewatch_training.datasets.gates import gate_examples


@pytest.fixture(scope="module")
def clips():
    """For each behaviour, a clip with rendered infrared that `swift` is sure of."""
    examples, swift = gate_examples(40, seed=3, infrared=True), Cascade.load("swift").models["swift"]
    sure = swift.predict([example.clip for example in examples]).max(1) > 0.95
    best = {e.label: e for e, is_sure in zip(examples, sure, strict=True) if is_sure}
    return {label: example.with_infrared() for label, example in best.items()}


def asked(clip, model=None):
    (verdict,) = Cascade.load(model).judge([Sighting(None, clip)])
    return [opinion.model for opinion in verdict.opinions]


def as_real(clip):
    return replace(
        clip,
        infrared=replace(
            clip.infrared, frames=tuple(replace(frame, rendered=False) for frame in clip.infrared.frames)
        ),
    )


def opinion(*probabilities, votes=True):
    return Opinion("model", dict(zip(BEHAVIOURS, probabilities, strict=True)), votes)


def test_only_a_suspicious_passage_gets_second_opinions(clips):
    assert asked(clips["normal"]) == ["swift"]
    assert asked(clips["jump_over"]) == ["swift", "densenet", "fusion"]
    assert asked(replace(clips["sneak_under"], infrared=None)) == ["swift", "densenet"]


def test_a_model_trained_on_rendered_infrared_never_reads_a_real_cameras(clips):
    assert asked(as_real(clips["jump_over"])) == ["swift", "densenet"]
    assert asked(as_real(clips["jump_over"]), "fusion") == ["swift"]
    assert asked(clips["jump_over"], "fusion") == ["fusion"]


def test_a_batch_gets_the_verdicts_that_its_clips_get_alone(clips):
    cascade, sightings = Cascade.load(), [Sighting(None, clips[name]) for name in BEHAVIOURS]

    together = cascade.judge(sightings)

    assert tuple(verdict.behaviour for verdict in together) == BEHAVIOURS
    for sighting, verdict in zip(sightings, together, strict=True):
        (alone,) = cascade.judge([sighting])
        assert (alone.confidence, len(alone.opinions)) == (
            pytest.approx(verdict.confidence, abs=1e-4),
            len(verdict.opinions),
        )


def test_a_chosen_skeleton_model_judges_alone():
    assert [stage.model for stage in Plan.load("densenet").stages] == ["densenet"]


def test_an_opinion_without_a_vote_is_kept_but_not_counted():
    verdict = combine(None, [opinion(0, 1, 0), opinion(0.4, 0.6, 0), opinion(1, 0, 0, votes=False)])

    assert (verdict.behaviour, verdict.confidence, len(verdict.opinions)) == ("jump_over", 0.8, 3)
    assert consensus([]) == ("normal", 0)


def test_only_close_calls_are_run_again():
    rough = np.float32([[5, 0, 1], [2, 0, 2.1], [0, 3, 0]])

    run = rechecking(lambda inputs: rough.copy(), lambda inputs: inputs["skeleton"], close_call=0.5)

    np.testing.assert_array_equal(run({"skeleton": -rough}), [rough[0], -rough[1], rough[2]])
