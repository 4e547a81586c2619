"""How often a bundle, as this processor serves it, gives fp32's label on its research set's test clips.

Run `python -m benchmarks.models_agreement BUNDLE DATA_FOLDER`.
"""

import json
import sys
from pathlib import Path

import numpy as np

from gatewatch.models import load_model
from gatewatch.models.bundle import GRAPH, INT8_GRAPH, Bundle
from gatewatch.models.runtimes import has_fast_int8, lead, onnx_runtime, openvino_runtime
from gatewatch_training.batches import Batches
from gatewatch_training.datasets.sources import Data, Source


def agreement(model: str, data: Path) -> dict[str, int]:
    """Counts of clips: all, those on which each runtime agrees, and those that int8 runs again."""
    bundle = Bundle.open(model)
    card, graph = bundle.card, bundle.read(GRAPH)
    read = Source(data, infrared=card.encoding.infrared is not None).for_testing(Data.of(card), 0)
    batches = list(Batches(read.examples, card.encoding, card.classes).in_order(16))
    runtimes = {
        "fp32": onnx_runtime(graph),
        "served": load_model(model).runtime,
        "openvino": openvino_runtime(graph),
    }
    if card.close_call is not None and has_fast_int8():
        runtimes["int8_alone"] = openvino_runtime(bundle.read(INT8_GRAPH))
    logits = {name: np.concatenate(list(map(runtime, batches))) for name, runtime in runtimes.items()}
    labels = logits.pop("fp32").argmax(1)
    counts = {name: int(np.sum(values.argmax(1) == labels)) for name, values in logits.items()}
    if card.close_call is not None and "int8_alone" in logits:
        counts["run_again"] = int(np.sum(lead(logits["int8_alone"]) < card.close_call))
    return {"clips": len(labels), **counts}


if __name__ == "__main__":
    print(json.dumps(agreement(sys.argv[1], Path(sys.argv[2]))))
