"""Trained models, ready to read clips. Serving needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np

from gatewatch.clips import Clip
from gatewatch.errors import InputError
from gatewatch.models.bundle import GRAPH, INT8_GRAPH, WEIGHTS, Bundle
from gatewatch.models.card import Card
from gatewatch.models.runtimes import (
    Runtime,
    fastest_runtime,
    has_fast_int8,
    onnx_runtime,
    openvino_runtime,
    rechecking,
)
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
    try:
        model = Model(bundle.card, _runtime(bundle, threads))
        # The first run is the slow one, and shows now, not at a gate, that the graph fits its card.
        answers = model.runtime(bundle.card.encoding.blank()).shape[1]
    except InputError:
        raise
    except Exception as error:  # The runtimes' errors share no narrower base.
        raise InputError(bundle.folder / GRAPH, f"the graph does not fit its card: {error}") from error
    if answers != len(bundle.card.classes):
        raise InputError(bundle.folder / GRAPH, f"the graph does not fit its card: it has {answers} classes")
    return model


def _runtime(bundle: Bundle, threads: int) -> Runtime:
    graph, close_call = bundle.read(GRAPH), bundle.card.close_call
    if close_call is None or not has_fast_int8():
        return fastest_runtime(graph, threads)
    rough = openvino_runtime(bundle.read(INT8_GRAPH), threads)
    return rechecking(rough, onnx_runtime(graph, threads), close_call)


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    probabilities: Floats = odds / odds.sum(-1, keepdims=True)
    return probabilities
