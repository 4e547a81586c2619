"""The GPU path, checked against fp32 and timed beside eager torch, for serving and for a training step.

It needs NumPy, torch and torchvision alone: `PYTHONPATH=shared:training python benchmarks/gpu.py`.
It exits with 1 if a check fails. The weights and inputs are random; `--device cpu --small` tries the script.
"""

import argparse
import copy
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gatewatch_training.accelerate import TorchRuntime
from gatewatch_training.device import Device
from gatewatch_training.networks import Shapes
from gatewatch_training.networks.densenet import DenseNet
from gatewatch_training.networks.fusion import Fusion

Arrays = dict[str, NDArray[Any]]
Cases = dict[str, tuple[DenseNet | Fusion, Shapes]]
PAPER_SIZE: Cases = {
    "densenet": (DenseNet(dropout=0), {"skeleton": (3, 32, 32)}),
    "fusion": (Fusion(), {"skeleton": (3, 224, 224), "infrared": (20, 112, 112)}),
}
SMALL: Cases = {
    "densenet": (DenseNet(depth=7, dropout=0), {"skeleton": (3, 16, 16)}),
    "fusion": (Fusion(pose_width=8, infrared_width=8), {"skeleton": (3, 32, 32), "infrared": (4, 16, 16)}),
}
BATCH_SIZES = (1, 3, 16)
"""Three is padded to a graph of four."""
LOGIT_TOLERANCE = 0.02
LOSS_TOLERANCE = 0.1


def random_inputs(shapes: Shapes, clips: int) -> Arrays:
    rng = np.random.default_rng(clips)
    inputs: Arrays = {name: rng.random((clips, *shape), np.float32) for name, shape in shapes.items()}
    if "infrared" in inputs:
        inputs["infrared"] = (255 * inputs["infrared"]).astype(np.uint8)
    return inputs


def milliseconds(work: Callable[[Arrays], object], inputs: Arrays, rounds: int) -> float:
    """`work` must bring its result to the host, and so wait for the device."""
    seconds = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        work(inputs)
        seconds.append(time.perf_counter() - start)
    return round(1000 * float(np.median(seconds[1:])), 2)


def plainly(network: nn.Module, inputs: Arrays, device: str) -> Tensor:
    logits: Tensor = network(*(torch.as_tensor(batch, device=device) for batch in inputs.values()))
    return logits


def serving(
    network: nn.Module, inputs: Arrays, runtime: TorchRuntime, device: Device, rounds: int
) -> dict[str, Any]:
    @torch.no_grad()
    def eager(batch: Arrays) -> NDArray[Any]:
        return plainly(network.eval(), batch, device.name).cpu().numpy()

    expected = eager(inputs)
    gap = float(np.abs(runtime(inputs) - expected).max() / max(np.abs(expected).max(), 1))
    times = {
        "eager_ms": milliseconds(eager, inputs, rounds),
        "ours_ms": milliseconds(runtime, inputs, rounds),
    }
    return {"gap": gap, "ok": gap < LOGIT_TOLERANCE, **times}


def training(network: nn.Module, inputs: Arrays, device: Device, rounds: int) -> dict[str, Any]:
    """The forward and backward passes of one step."""
    placed = device.place(copy.deepcopy(network.train()))

    def backward(logits: Tensor) -> float:
        loss = nn.functional.cross_entropy(logits.float(), torch.arange(len(logits), device=device.name) % 3)
        torch.autograd.backward(loss)
        return loss.item()

    def eager(batch: Arrays) -> float:
        return backward(plainly(network, batch, device.name))

    def ours(batch: Arrays) -> float:
        with device.autocast():
            logits = placed(*device.send(batch.values()))
        return backward(logits)

    gap = abs(ours(inputs) - eager(inputs))
    finite = all(weight.grad is not None and weight.grad.isfinite().all() for weight in placed.parameters())
    times = {"eager_ms": milliseconds(eager, inputs, rounds), "ours_ms": milliseconds(ours, inputs, rounds)}
    return {"gap": gap, "ok": finite and gap < LOSS_TOLERANCE, **times}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--small", action="store_true")
    options = parser.parse_args()
    device, rounds = Device.choose(options.device), 1 if options.small else 20
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False  # Or the reference would not be fp32.
    results = {}
    for name, (architecture, shapes) in (SMALL if options.small else PAPER_SIZE).items():
        network = architecture.build(shapes, 3).to(device.name)
        runtime = TorchRuntime(copy.deepcopy(network), device)
        for size in BATCH_SIZES:
            results[f"{name} serving {size}"] = serving(
                network, random_inputs(shapes, size), runtime, device, rounds
            )
        results[f"{name} training"] = training(network, random_inputs(shapes, 16), device, rounds)
    for name, result in results.items():
        print(json.dumps({"case": name, **result}))
    return 0 if all(result["ok"] for result in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
