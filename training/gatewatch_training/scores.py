"""How good a model's answers are, and how well its confidence matches them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from scipy.stats import binomtest

from gatewatch.events import BEHAVIOURS
from gatewatch.settings.policy import PolicySettings
from gatewatch.skeleton import Floats

Labels = NDArray[np.int64]
TEMPERATURES = (0.25, 8.0)


class Share(NamedTuple):
    hits: int
    total: int

    @property
    def value(self) -> float:
        return self.hits / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        low, high = binomtest(self.hits, self.total).proportion_ci(method="wilson")
        return float(low), float(high)

    def as_json(self, scale: float = 1) -> dict[str, Any] | None:
        if not self.total:
            return None
        low, high = self.interval
        return {"value": scale * self.value, "low": scale * low, "high": scale * high, "of": self.total}


@dataclass(frozen=True)
class Scores:
    classes: Sequence[str]
    confusion: Labels
    """`[true class, predicted class]` counts."""
    calibration_error: float
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    caught: Share
    """Frauds named rightly, and surely enough for the default policy to raise an alert."""

    @classmethod
    def of(cls, classes: Sequence[str], probabilities: Floats, labels: Labels) -> Self:
        predicted, confidence = probabilities.argmax(1), probabilities.max(1)
        confusion = np.zeros((len(classes), len(classes)), np.int64)
        np.add.at(confusion, (labels, predicted), 1)
        gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - (predicted == labels))
        frauds = np.isin(classes, BEHAVIOURS[1:])[labels]
        alerted = frauds & (predicted == labels) & (confidence >= PolicySettings().min_confidence)
        caught = Share(int(alerted.sum()), int(frauds.sum()))
        return cls(classes, confusion, float(np.abs(gaps).sum() / len(labels)), caught)

    @property
    def accuracy(self) -> Share:
        return Share(int(self.confusion.trace()), int(self.confusion.sum()))

    def precision(self, name: str) -> Share:
        index = self.classes.index(name)
        return Share(int(self.confusion[index, index]), int(self.confusion[:, index].sum()))

    def recall(self, name: str) -> Share:
        index = self.classes.index(name)
        return Share(int(self.confusion[index, index]), int(self.confusion[index].sum()))

    @property
    def false_alerts(self) -> Share:
        """Normal passages taken for anything else, before the policy withholds any."""
        right, total = self.recall("normal") if "normal" in self.classes else (0, 0)
        return Share(total - right, total)

    def summary(self) -> dict[str, float]:
        """The figures for a model's card."""
        figures = {"clips": self.accuracy.total, "accuracy": self.accuracy.value}
        figures |= {
            f"recall_{name}": self.recall(name).value for name in self.classes if self.recall(name).total
        }
        if self.false_alerts.total:
            figures["false_alerts_in_1000"] = 1000 * self.false_alerts.value
        if self.caught.total:
            figures["frauds_caught"] = self.caught.value
        figures["calibration_error"] = self.calibration_error
        return {name: round(value, 4) for name, value in figures.items()}

    def as_json(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy.as_json(),
            "false_alerts_in_1000": self.false_alerts.as_json(1000),
            "frauds_caught": self.caught.as_json(),
            "calibration_error": self.calibration_error,
            "classes": {
                name: {"precision": self.precision(name).as_json(), "recall": self.recall(name).as_json()}
                for name in self.classes
            },
            "confusion": self.confusion.tolist(),
        }


def fit_temperature(logits: Floats, labels: Labels) -> float:
    """The divisor of the logits that makes the held-out labels most likely.

    The labels are softened as Platt does, so that a few clips, all right, do not claim certainty.
    """
    count, classes = logits.shape
    targets = (np.eye(classes)[labels] * count + 1) / (count + classes)
    best = minimize_scalar(lambda t: -np.sum(targets * log_softmax(logits / t, axis=1)), bounds=TEMPERATURES)
    return round(float(best.x), 4)
