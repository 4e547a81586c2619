"""Trained models, ready to read clips. Serving needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np

from gatewatch.clips import Clip
from gatewatch.errors import InputError
from gatewatch.models.bundle import GRAPH, WEIGHTS, Bundle
from gatewatch.models.card import Card
from gatewatch.models.runtimes import Runtime, fastest_runtime
from gatewatch.skeleton import Floats

LARGEST_BATCH = 16


@dataclass(frozen=True)
class Model:
    card: Card
    runtime: Runtime

    def predict(self, clips: Sequence[Clip]) -> Floats:
        """`[clips, classes]` calibrated probabilities, in the order of `card.classes`."""
        logits = np.empty((len(clips), len(self.card.classes)), np.float32)
        for start in range(0, len(clips), LARGEST_BATCH):
            batch = slice(start, start + LARGEST_BATCH)
            logits[batch] = self.runtime(self.card.encoding.encode(clips[batch]))
        return softmax(logits / self.card.temperature)


def load_model(name_or_folder: str | PathLike[str], threads: int = 1) -> Model:
    """A bundled model by name, or the folder that `gatewatch train` wrote."""
    bundle = Bundle.open(name_or_folder)
    bundle.read(WEIGHTS)
    graph = bundle.read(GRAPH)
    try:
        return Model(bundle.card, fastest_runtime(graph, threads))
    except Exception as error:  # The runtimes' errors share no narrower base.
        raise InputError(bundle.folder / GRAPH, f"the model cannot be run: {error}") from error


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    probabilities: Floats = odds / odds.sum(-1, keepdims=True)
    return probabilities
