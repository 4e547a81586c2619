"""The peers' speed on the same passages and one thread, and MiniRocket's accuracy on MSR Action3D."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from aeon.classification.convolution_based import MiniRocketClassifier

from gatewatch.clips import Clip
from gatewatch.encoders.kinematics import Kinematics
from gatewatch.encoders.sequences import fill_unseen, resample
from gatewatch.models import load_model
from gatewatch.skeleton import CORE_JOINTS, Floats
from gatewatch_training.datasets.gates import gate_examples
from gatewatch_training.datasets.msr import SUBSETS, read_msr

Predict = Callable[[Sequence[Clip]], object]
SEEDS = (0, 1, 2)
BATCH_SIZES = (1, 16, 256)
PARENTS = {"neck": "pelvis", "head": "neck", "shoulder": "neck", "hip": "pelvis"}
WITHIN_LIMBS = {"elbow": "shoulder", "wrist": "elbow", "knee": "hip", "ankle": "knee"}


def positions(clips: Sequence[Clip]) -> Floats:
    """`[clips, frames, joints, 3]`, from where the body starts."""
    joints = np.stack([resample(fill_unseen(clip.person), 32) for clip in clips])
    return joints - joints[:, :1].mean(2, keepdims=True)


def as_series(features: Floats) -> Floats:
    """aeon's `[clips, channels, frames]`."""
    return features.reshape(*features.shape[:2], -1).transpose(0, 2, 1)


def minirocket(clips: Sequence[Clip], labels: Sequence[str]) -> Predict:
    classifier = MiniRocketClassifier(random_state=0).fit(as_series(positions(clips)), np.array(labels))
    return lambda batch: classifier.predict(as_series(positions(batch)))


def stgcn_plus_plus() -> Predict:
    """MMAction2's own settings for it, on our joints. The weights are random, which takes the same time."""
    # MMAction2's wheel lacks a part of this package, which recognition does not use.
    sys.modules["mmaction.models.localizers"] = ModuleType("localizers")
    from mmaction.models.backbones import STGCN

    bones = []
    for index, joint in enumerate(CORE_JOINTS[1:], 1):
        side, _, part = joint.rpartition("_")
        parent = PARENTS.get(part) or f"{side}_{WITHIN_LIMBS[part]}"
        bones.append((index, CORE_JOINTS.index(parent)))
    graph = {"layout": {"num_node": len(CORE_JOINTS), "inward": bones, "center": 0}, "mode": "spatial"}
    backbone = STGCN(graph, num_person=1, gcn_adaptive="init", gcn_with_res=True, tcn_type="mstcn").eval()
    head = torch.nn.Linear(256, 3)

    @torch.inference_mode()
    def predict(batch: Sequence[Clip]) -> object:
        return head(backbone(torch.as_tensor(positions(batch))[:, None]).mean((1, 3, 4))).argmax(1)

    return predict


def milliseconds_a_clip(predict: Predict, clips: Sequence[Clip]) -> float:
    seconds = []
    for _ in range(max(3, 32 // len(clips))):
        start = time.process_time()
        predict(clips)
        seconds.append(time.process_time() - start)
    return round(1000 * min(seconds) / len(clips), 3)


def speeds() -> dict[str, object]:
    examples = gate_examples(2 * max(BATCH_SIZES), seed=0)
    training, clips = examples[::2], [example.clip for example in examples[1::2]]
    predictors = {
        "swift": load_model("swift").predict,
        "minirocket": minirocket([e.clip for e in training], [e.label for e in training]),
        "stgcn++": stgcn_plus_plus(),
    }
    times = {
        name: {size: milliseconds_a_clip(predict, clips[:size]) for size in BATCH_SIZES}
        for name, predict in predictors.items()
    }
    swift, *peers = (min(by_size.values()) for by_size in times.values())
    return {"milliseconds_a_clip": times, "swift_speedup": round(min(peers) / swift, 1)}


def minirocket_accuracy(folder: Path, subset: str, features: Callable[[Sequence[Clip]], Floats]) -> float:
    """In per cent, the mean of three seeds."""
    training, test = (
        (as_series(features([e.clip for e in examples])), np.array([e.label for e in examples]))
        for examples in (read_msr(folder, subset, test).examples for test in (False, True))
    )
    scores = [MiniRocketClassifier(random_state=seed).fit(*training).score(*test) for seed in SEEDS]
    return round(100 * float(np.mean(scores)), 1)


if __name__ == "__main__":
    figures = speeds()
    for folder in sys.argv[1:]:
        for name, features in (
            ("positions", positions),
            ("swifts_features", Kinematics(at_gate=False).encode),
        ):
            figures[f"minirocket_on_{name}"] = {
                subset: minirocket_accuracy(Path(folder), subset, features) for subset in SUBSETS
            }
    print(json.dumps(figures))
