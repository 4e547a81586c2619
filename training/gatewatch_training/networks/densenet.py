"""The SPMF paper's DenseNet: three dense blocks, ELU and dropout, with no bottleneck and no compression."""

from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from gatewatch_training.networks import Shapes

FIRST_FILTERS = 16


@dataclass(frozen=True)
class DenseNet:
    kind: Literal["densenet"] = "densenet"
    depth: int = 40
    """3N + 4, for N layers a block."""
    growth: int = 12
    dropout: float = 0.2

    def __post_init__(self) -> None:
        if self.depth < 7 or self.depth % 3 != 1:
            raise ValueError("a DenseNet's depth is 3N + 4, such as 16, 28 or 40")

    def build(self, shapes: Shapes, classes: int) -> nn.Module:
        return DenseNetwork(self, classes)


class DenseNetwork(nn.Module):
    def __init__(self, settings: DenseNet, classes: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(3, FIRST_FILTERS, 3, padding=1, bias=False)]
        channels = FIRST_FILTERS
        for block in range(3):
            if block:
                layers += [_composite(channels, channels, 1, settings.dropout), nn.AvgPool2d(2)]
            for _ in range((settings.depth - 4) // 3):
                layers.append(DenseLayer(_composite(channels, settings.growth, 3, settings.dropout)))
                channels += settings.growth
        self.features = nn.Sequential(*layers, nn.BatchNorm2d(channels), Elu(), nn.AdaptiveAvgPool2d(1))
        self.classifier = nn.Linear(channels, classes)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight)

    def forward(self, skeleton: Tensor) -> Tensor:
        """`[clips, 3, size, size]` to logits."""
        logits: Tensor = self.classifier(self.features(skeleton - 0.5).flatten(1))
        return logits


class DenseLayer(nn.Module):
    def __init__(self, grow: nn.Module) -> None:
        super().__init__()
        self.grow = grow

    def forward(self, earlier: Tensor) -> Tensor:
        return torch.cat([earlier, self.grow(earlier)], 1)


class Elu(nn.ELU):
    """On a CPU, torch's ELU takes longer than all the rest of a training step; `exp` is ten times faster."""

    def forward(self, input: Tensor) -> Tensor:
        if self.training and input.is_cpu:
            return _EluByExp.apply(input)  # type: ignore[no-any-return]
        return super().forward(input)


class _EluByExp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        slope = values.clamp(max=0).exp_()
        ctx.save_for_backward(slope)
        return (slope - 1).clamp_(min=values)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        return gradients[0] * ctx.saved_tensors[0]


def _composite(inputs: int, outputs: int, size: int, dropout: float) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(nn.BatchNorm2d(inputs), Elu(), convolution, nn.Dropout(dropout))
