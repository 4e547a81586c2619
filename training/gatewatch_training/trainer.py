"""The one training loop. A run that is stopped and resumed ends with the same weights as one that is not."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn
from torch.nn.functional import cross_entropy

from gatewatch.errors import GatewatchError, InputError
from gatewatch.skeleton import Floats
from gatewatch_training.augmentation import Augmentation
from gatewatch_training.batches import Batches
from gatewatch_training.device import Device

Epoch = dict[str, float]
"""`loss` and `accuracy` in training, and `validation_loss` and `validation_accuracy` if any is held out."""
WARM_UP = 0.15
HALVING_EPOCHS = 100


@dataclass(frozen=True)
class Schedule:
    epochs: PositiveInt = 20
    batch_size: Annotated[int, Field(ge=2)] = 64
    learning_rate: PositiveFloat = 3e-3
    shape: Literal["one_cycle", "constant", "halving"] = "one_cycle"
    optimiser: Literal["adamw", "adam"] = "adamw"
    weight_decay: NonNegativeFloat = 0.05
    label_smoothing: Annotated[float, Field(ge=0, lt=1)] = 0.0
    mixup: NonNegativeFloat = 0.0
    """Blend pairs of examples by a Beta distribution with this parameter."""
    clip_gradients: PositiveFloat | None = None
    freeze_statistics: bool = False
    """Keep batch normalisation as it was trained: a few clips would estimate it badly."""
    mixed_precision: bool = True

    def rate(self, epoch: float) -> float:
        if self.shape == "one_cycle":
            done = epoch / self.epochs
            return self.learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        return self.learning_rate / (2 ** int(epoch // HALVING_EPOCHS) if self.shape == "halving" else 1)


@dataclass
class Trainer:
    network: nn.Module
    schedule: Schedule
    augmentation: Augmentation
    device: Device
    seed: int
    history: list[Epoch] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.device.place(self.network)
        adam = torch.optim.AdamW if self.schedule.optimiser == "adamw" else torch.optim.Adam
        self.optimiser = adam(self.network.parameters(), weight_decay=self.schedule.weight_decay, fused=True)
        self.scaler = torch.GradScaler(self.device.kind, enabled=self.device.half == torch.float16)

    def run_epoch(self, training: Batches, validation: Batches, on_step: Callable[[float], None]) -> None:
        """`on_step` hears how many epochs are done, with their fraction."""
        epoch = len(self.history)
        rng = np.random.default_rng([self.seed, epoch])
        torch.manual_seed(int(rng.integers(2**62)))
        for module in self.network.train().modules():
            if self.schedule.freeze_statistics and isinstance(module, nn.modules.batchnorm._BatchNorm):
                module.eval()
        # Even batches: batch normalisation cannot train on a last batch of one.
        steps = min(math.ceil(len(training) / self.schedule.batch_size), len(training) // 2)
        totals = torch.zeros(2, device=self.device.name)
        for step, rows in enumerate(np.array_split(rng.permutation(len(training)), steps)):
            done = epoch + (step + 0.5) / steps
            self.optimiser.param_groups[0]["lr"] = self.schedule.rate(done)
            inputs = training.augmented(rows.tolist(), self.augmentation, rng)
            *tensors, labels = self.device.send([*inputs.values(), training.labels[rows]])
            totals += self._step(tensors, labels, rng) * len(rows) / len(training)
            on_step(done)
        record = dict(zip(("loss", "accuracy"), totals.tolist(), strict=True))
        if not math.isfinite(record["loss"]):
            raise GatewatchError(f"training diverged in epoch {epoch + 1}; lower schedule.learning_rate")
        if len(validation):
            logits = self.logits(validation)
            loss = cross_entropy(torch.as_tensor(logits), torch.as_tensor(validation.labels))
            record["validation_loss"] = float(loss)
            record["validation_accuracy"] = float(np.mean(logits.argmax(1) == validation.labels))
        self.history.append(record)

    def logits(self, batches: Batches) -> Floats:
        self.network.eval()
        with torch.no_grad(), self.device.autocast():
            in_order = batches.in_order(self.schedule.batch_size)
            outputs = [self.network(*self.device.send(inputs.values())) for inputs in in_order]
        return torch.cat(outputs).float().cpu().numpy()

    def _step(
        self, inputs: list[torch.Tensor], labels: torch.Tensor, rng: np.random.Generator
    ) -> torch.Tensor:
        """One update. Returns the batch's loss and accuracy."""
        schedule, own = self.schedule, 1.0
        if schedule.mixup:
            own = 0.5 + abs(rng.beta(schedule.mixup, schedule.mixup) - 0.5)
            inputs = [own * batch + (1 - own) * batch.roll(1, 0) for batch in inputs]
        with self.device.autocast():
            logits = self.network(*inputs).float()
        targets = nn.functional.one_hot(labels, logits.shape[1]).float()
        targets = own * targets + (1 - own) * targets.roll(1, 0)
        loss = cross_entropy(logits, targets, label_smoothing=schedule.label_smoothing)
        self.optimiser.zero_grad()
        torch.autograd.backward(self.scaler.scale(loss))
        if schedule.clip_gradients:
            self.scaler.unscale_(self.optimiser)
            nn.utils.clip_grad_norm_(self.network.parameters(), schedule.clip_gradients)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        return torch.stack([loss.detach(), (logits.argmax(1) == labels).float().mean()])

    def save(self, checkpoint: Path, run: str) -> None:
        """`run` identifies the recipe and data, so that no other run resumes from this."""
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for index, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in state.items()}
        notes = {
            "run": run,
            "history": json.dumps(self.history),
            "scaler": json.dumps(self.scaler.state_dict()),
        }
        partial = checkpoint.with_suffix(".partial")
        save_file({name: value.contiguous() for name, value in tensors.items()}, partial, notes)
        partial.replace(checkpoint)

    def resume(self, checkpoint: Path, run: str) -> None:
        groups: dict[str, dict[str, torch.Tensor]] = {}
        try:
            with safe_open(checkpoint, "pt") as saved:
                notes = saved.metadata()
                for key in saved.keys():  # noqa: SIM118
                    group, name = key.split("/")
                    groups.setdefault(group, {})[name] = saved.get_tensor(key)
        except SafetensorError as error:
            raise InputError(
                checkpoint, f"the checkpoint is damaged; delete it to start again ({error})"
            ) from error
        if notes["run"] != run:
            raise InputError(
                checkpoint, "left by a run with other settings or data; delete it, or change --out"
            )
        self.network.load_state_dict(groups.pop("network"))
        # The fused optimiser needs each moment laid out in memory as its weight is.
        state = {
            index: {
                name: value if name == "step" else torch.empty_like(weight).copy_(value)
                for name, value in groups[str(index)].items()
            }
            for index, weight in enumerate(self.network.parameters())
        }
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        if scaler := json.loads(notes["scaler"]):
            self.scaler.load_state_dict(scaler)
        self.history = json.loads(notes["history"])
