import numpy as np
import pytest

from gatewatch.events import BEHAVIOURS
from gatewatch.models import softmax
from gatewatch_training.evaluation import Comparison, Evaluation
from gatewatch_training.scores import Scores, Share, fit_temperature


def evaluation(name, labels, predicted):
    labels, predicted = np.array(labels), np.array(predicted)
    return Evaluation(name, Scores.of(BEHAVIOURS, np.eye(3)[predicted], labels), labels == predicted)


def test_scores_count_by_class():
    scores = evaluation("m", [0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0]).scores

    assert (scores.accuracy, scores.false_alerts) == (Share(4, 6), Share(1, 4))
    assert (scores.precision("jump_over"), scores.recall("normal")) == (Share(1, 2), Share(3, 4))
    assert scores.caught == Share(1, 2)
    assert Scores.of(BEHAVIOURS, np.array([[0.2, 0.8, 0]]), np.array([1])).caught == Share(0, 1)
    assert scores.calibration_error == pytest.approx(2 / 6)
    assert scores.as_json()["classes"]["sneak_under"] == {"precision": None, "recall": None}
    assert Share(0, 100).interval == pytest.approx((0, 0.037), abs=1e-3)


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 3))
    labels = rng.multinomial(1, softmax(logits)).argmax(1)

    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.1)


def test_a_few_right_answers_do_not_claim_certainty():
    logits = 5.0 * np.eye(3)
    assert softmax(logits / fit_temperature(logits, np.arange(3))).max() < 0.9


@pytest.mark.parametrize(
    ("new", "finding"),
    [
        ([0] * 5 + [1] * 10, ": better."),
        ([0] * 5 + [1] + [0] * 9, "too close to call on these clips."),
        ([1] + [0] * 4 + [1] * 10, "better, and it raises more false alerts."),
    ],
)
def test_a_comparison_says_whether_the_difference_could_be_chance(new, finding):
    labels = [0] * 5 + [1] * 10
    assert (
        Comparison(evaluation("new", labels, new), evaluation("old", labels, [0] * 15))
        .summary()
        .endswith(finding)
    )
