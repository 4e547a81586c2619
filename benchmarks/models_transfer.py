"""Fine-tuning beside training from scratch, on 60 labelled passages at a station with an unusual gate.

The gate is narrow, its barrier is low, and its site file gives the barrier the usual height.
Run `python -m benchmarks.models_transfer`.
"""

import json
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from gatewatch.models import load_model
from gatewatch_training.datasets import DataSet, split_by_person
from gatewatch_training.datasets.own import read_labelled_recording
from gatewatch_training.evaluation import Evaluation
from gatewatch_training.recipes import recipe_named
from gatewatch_training.simulator import Scenario, simulate
from gatewatch_training.train import train

STATION = Scenario(fraud_share=0.5, fps=15, faults=1.5, width=0.55, barrier_height=0.6)
LABELLED = 60
SEEDS = (0, 1, 2)
FINE_TUNE = recipe_named("fine-tune")
FROM_SCRATCH = replace(FINE_TUNE, start_from=None).changed(
    ["schedule={epochs: 150, batch_size: 16, label_smoothing: 0.02, mixed_precision: false}"]
)


def labelled_passages(seconds: float, seed: int, folder: Path) -> DataSet:
    simulation = simulate(replace(STATION, seconds=seconds, seed=seed))
    simulation.write(folder)
    rows = [f"{truth.time:.2f},{truth.gate},{truth.behaviour}" for truth in simulation.truth]
    (folder / "labels.csv").write_text("\n".join(["time,gate,label", *rows]))
    read = read_labelled_recording(
        folder / "skeletons.csv", folder / "labels.csv", folder / "site.yaml", None
    )
    usual = Scenario().barrier_height
    return replace(
        read, examples=[replace(e, clip=replace(e.clip, barrier_height=usual)) for e in read.examples]
    )


def main(folder: Path) -> None:
    test = labelled_passages(1500, 100, folder / "test")
    print(json.dumps({"model": "swift", **Evaluation.of(load_model("swift"), test).scores.summary()}))
    for seed in SEEDS:
        read = labelled_passages(240, seed, folder / f"station-{seed}")
        examples, held_out = split_by_person(read.examples[:LABELLED], FINE_TUNE.data.validation, seed)
        for name, recipe in (("fine-tuned", FINE_TUNE), ("from-scratch", FROM_SCRATCH)):
            start, out = time.process_time(), folder / f"{name}-{seed}"
            train(replace(recipe, seed=seed), replace(read, examples=examples), held_out, out)
            seconds, scores = time.process_time() - start, Evaluation.of(load_model(out), test).scores
            print(json.dumps({"model": out.name, "cpu_seconds": round(seconds, 1), **scores.summary()}))


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
