"""A bundle scored on labelled clips, through the same code that serves it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from rich.table import Table
from rich.text import Text
from scipy.stats import binomtest

from gatewatch.errors import GatewatchError
from gatewatch.models import LARGEST_BATCH, Model
from gatewatch.skeleton import Floats
from gatewatch_training.datasets import DataSet
from gatewatch_training.scores import Labels, Scores, Share


@dataclass(frozen=True)
class Evaluation:
    name: str
    scores: Scores
    right: Labels
    """`[clips]`, whether each was answered correctly."""

    @classmethod
    def of(cls, model: Model, data: DataSet, on_clips: Callable[[int], None] = lambda count: None) -> Self:
        """One prediction a clip."""
        card, examples = model.card, data.examples
        if unknown := sorted({example.label for example in examples}.difference(card.classes)):
            raise GatewatchError(f"{card.name} has no class {unknown[0]}; it knows {', '.join(card.classes)}")
        if card.reads_passages and not data.passages:
            raise GatewatchError(f"{card.name} reads passages at a gate, so it needs the clips' --site")
        batches: list[Floats] = []
        for start in range(0, len(examples), LARGEST_BATCH):
            batch = examples[start : start + LARGEST_BATCH]
            batches.append(
                model.predict([e.with_infrared() if card.encoding.infrared else e.clip for e in batch])
            )
            on_clips(len(batch))
        probabilities = np.concatenate(batches)
        labels = np.array([card.classes.index(example.label) for example in examples])
        return cls(
            card.name, Scores.of(card.classes, probabilities, labels), probabilities.argmax(1) == labels
        )

    def table(self) -> Table:
        scores = self.scores
        table = Table("Class", "Clips", "Precision", "Recall", title=Text(self.name), title_justify="left")
        for name in scores.classes:
            recall = scores.recall(name)
            table.add_row(Text(name), f"{recall.total:,}", _written(scores.precision(name)), _written(recall))
        return table

    def summary(self) -> str:
        lines = [f"Accuracy: {_written(self.scores.accuracy)}, with 95% intervals in brackets"]
        if self.scores.false_alerts.total:
            lines.append(
                f"False alerts in 1,000 normal passages: {_written(self.scores.false_alerts, 1000, '')}"
            )
        if self.scores.caught.total:
            lines.append(f"Frauds named surely enough for an alert: {_written(self.scores.caught)}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Comparison:
    """A new model beside the one that it would replace, clip by clip."""

    new: Evaluation
    old: Evaluation

    @property
    def fixed(self) -> int:
        return int(np.sum(self.new.right & ~self.old.right))

    @property
    def broken(self) -> int:
        return int(np.sum(self.old.right & ~self.new.right))

    @property
    def chance(self) -> float:
        """How often two equally good models would differ this much: McNemar's exact test."""
        differing = self.fixed + self.broken
        return float(binomtest(self.fixed, differing).pvalue) if differing else 1.0

    def summary(self) -> str:
        new, old = self.new, self.old
        finding = "better" if self.fixed > self.broken else "worse"
        if self.chance >= 0.05:
            finding = "too close to call on these clips"
        if new.scores.false_alerts.hits > old.scores.false_alerts.hits:
            finding += ", and it raises more false alerts"
        return (
            f"{new.name} gets {self.fixed} clips right that {old.name} gets wrong, and {self.broken} wrong "
            f"that it gets right (p = {self.chance:.2g}): {finding}."
        )

    def as_json(self) -> dict[str, Any]:
        changes = {"fixed": self.fixed, "broken": self.broken, "p": self.chance}
        return {"model": self.old.name, **changes, **self.old.scores.as_json()}


def _written(share: Share, scale: int = 100, unit: str = "%") -> str:
    if not share.total:
        return "-"
    low, high = share.interval
    return f"{scale * share.value:.1f}{unit} ({scale * low:.1f} to {scale * high:.1f})"
