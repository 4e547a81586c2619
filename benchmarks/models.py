"""DenseNet-40 and paper-size FUSION as Gatewatch serves them, against eager fp32 torch.

Both sides go from clip to label through the same encoder, on one thread, and are timed in CPU seconds.
The weights are random, which makes no difference to the time.
Run `OMP_NUM_THREADS=1 python -m benchmarks.models`.
"""

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import torch

from gatewatch.clips import Clip
from gatewatch.encoders import Inputs
from gatewatch.models import Model, load_model
from gatewatch.skeleton import Floats
from gatewatch_training.datasets.gates import gate_examples
from gatewatch_training.export import restore
from gatewatch_training.recipes import recipe_named
from gatewatch_training.train import export_untrained

ROUNDS = 3
CASES = {"densenet": ("ntu-densenet", (1, 4, 16)), "fusion": ("ntu-fusion", (1, 2, 4))}
"""Each model's recipe, and the batch sizes from which eager torch takes its best."""


def milliseconds_a_clip(predict: Callable[[Sequence[Clip]], object], clips: Sequence[Clip]) -> float:
    """The best of a few rounds, so that neither a first run nor a busy neighbour counts."""
    seconds = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for _ in range(repeats := 1 if clips[0].infrared else 16 // min(len(clips), 16)):
            predict(clips)
        seconds.append((time.process_time() - start) / repeats)
    return 1000 * min(seconds) / len(clips)


def measure(recipe: str, batch_sizes: Sequence[int]) -> tuple[float, float]:
    """Milliseconds a clip: eager at its best batch size, and served in a batch of one."""
    with TemporaryDirectory() as folder:
        bundle = export_untrained(recipe_named(recipe), Path(folder))
        served, network = load_model(folder), restore(bundle)

    @torch.inference_mode()
    def run_eagerly(inputs: Inputs) -> Floats:
        logits: Floats = network(*map(torch.as_tensor, inputs.values())).numpy()
        return logits

    examples = gate_examples(max(batch_sizes), seed=0, infrared=bundle.card.encoding.infrared is not None)
    clips, eager = [example.with_infrared() for example in examples], Model(bundle.card, run_eagerly)
    best = min(milliseconds_a_clip(eager.predict, clips[:size]) for size in batch_sizes)
    return best, milliseconds_a_clip(served.predict, clips[:1])


def model_speedups() -> dict[str, float]:
    """`densenet_speedup` and `fusion_speedup`, with the times that each comes from."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    figures = {}
    for name, case in CASES.items():
        eager, served = measure(*case)
        figures |= {f"{name}_eager_ms": eager, f"{name}_served_ms": served, f"{name}_speedup": eager / served}
    return {key: round(value, 2) for key, value in figures.items()}


if __name__ == "__main__":
    print(json.dumps(model_speedups()))
