"""Labelled clips, split by person. Nothing here needs torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gatewatch.clips import Clip
from gatewatch.infrared import InfraredClip


@dataclass(frozen=True, slots=True)
class Example:
    clip: Clip
    label: str
    person: str
    """Who performs it. One person's clips are never on both sides of a split."""
    footage: Callable[[], InfraredClip | None] | None = None
    """Reads or renders the infrared, for data sets whose video would not fit in memory."""

    def with_infrared(self) -> Clip:
        return replace(self.clip, infrared=self.footage()) if self.footage else self.clip


@dataclass(frozen=True)
class DataSet:
    examples: Sequence[Example]
    description: str
    """For the model's card, with the credit that the data's makers are owed."""
    skipped: Sequence[str] = field(default_factory=tuple)
    """Each sample that could not be used, and why."""
    passages: bool = True
    """The clips are cut round a crossing, in the gate's frame."""


def split_by_person(
    examples: Sequence[Example], share: float, seed: int
) -> tuple[list[Example], list[Example]]:
    """Training and validation examples, holding out about `share` of the people who perform each class.

    A person stays in training if a class would otherwise have no example there.
    """
    labels: dict[str, set[str]] = {}
    for example in examples:
        labels.setdefault(example.person, set()).add(example.label)
    performers = {
        label: sum(label in own for own in labels.values()) for label in set().union(*labels.values())
    }
    quota = {label: min(round(share * count), count - 1) for label, count in performers.items()}
    held_out = set()
    for person in np.random.default_rng(seed).permutation(sorted(labels)).tolist():
        if all(quota[label] > 0 for label in labels[person]):
            held_out.add(person)
            quota.update({label: quota[label] - 1 for label in labels[person]})
    return [e for e in examples if e.person not in held_out], [e for e in examples if e.person in held_out]
