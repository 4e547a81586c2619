"""FUSION: ResNet-18 on the skeleton map, R(2+1)D-18 on the infrared crop, and an MLP over both.

Either stream also runs alone. At width 64 each is torchvision's network, and loads its weights.
"""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torchvision.models import resnet
from torchvision.models.video import resnet as video

from gatewatch_training.networks import Shapes

PAPER_WIDTH = 64
Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Fusion:
    kind: Literal["fusion"] = "fusion"
    pose_width: int = PAPER_WIDTH
    infrared_width: int = PAPER_WIDTH
    """Channels in each stream's first stage."""
    pose_mean: Colour = (0.485, 0.456, 0.406)
    pose_deviation: Colour = (0.229, 0.224, 0.225)
    """ImageNet's."""
    infrared_mean: Colour = (0.43216, 0.394666, 0.37645)
    infrared_deviation: Colour = (0.22803, 0.22145, 0.216989)
    """Kinetics'."""

    def build(self, shapes: Shapes, classes: int) -> nn.Module:
        streams: dict[str, nn.Module] = {}
        if "skeleton" in shapes:
            streams["pose"] = PoseStream(self)
        if "infrared" in shapes:
            streams["infrared"] = InfraredStream(self)
        widths = {"pose": self.pose_width, "infrared": self.infrared_width}
        return FusionNetwork(streams, sum(8 * widths[name] for name in streams), classes)


class FusionNetwork(nn.Module):
    def __init__(self, streams: dict[str, nn.Module], features: int, classes: int) -> None:
        super().__init__()
        self.streams = nn.ModuleDict(streams)
        self.mlp = nn.Sequential(
            nn.BatchNorm1d(features),
            *(nn.Linear(features, 256), nn.BatchNorm1d(256), nn.ReLU()),
            *(nn.Linear(256, 128), nn.BatchNorm1d(128), nn.ReLU()),
        )
        self.classifier = nn.Linear(128, classes)

    def forward(self, *inputs: Tensor) -> Tensor:
        features = [stream(batch) for stream, batch in zip(self.streams.values(), inputs, strict=True)]
        logits: Tensor = self.classifier(self.mlp(torch.cat(features, 1)))
        return logits


class PoseStream(nn.Sequential):
    """`[clips, 3, size, size]`, from 0 to 1, to `[clips, 8 * width]`."""

    def __init__(self, settings: Fusion) -> None:
        super().__init__()
        width = settings.pose_width
        self.standardise = Standardise(settings.pose_mean, settings.pose_deviation)
        self.conv1 = nn.Conv2d(3, width, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.relu = nn.ReLU(inplace=True)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        for name, inputs, outputs, stride in _stages(width):
            shortcut = nn.Sequential(
                nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
            )
            first = resnet.BasicBlock(inputs, outputs, stride, shortcut if stride > 1 else None)
            self.add_module(name, nn.Sequential(first, resnet.BasicBlock(outputs, outputs)))
        self.pool = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())


class InfraredStream(nn.Sequential):
    """`[clips, frames, size, size]` grey bytes to `[clips, 8 * width]`."""

    def __init__(self, settings: Fusion) -> None:
        super().__init__()
        width = settings.infrared_width
        middle = max(45 * width // PAPER_WIDTH, 8)
        self.standardise = Standardise(settings.infrared_mean, settings.infrared_deviation, grey_video=True)
        self.stem = nn.Sequential(
            *(
                nn.Conv3d(3, middle, (1, 7, 7), (1, 2, 2), (0, 3, 3), bias=False),
                nn.BatchNorm3d(middle),
                nn.ReLU(True),
            ),
            *(
                nn.Conv3d(middle, width, (3, 1, 1), 1, (1, 0, 0), bias=False),
                nn.BatchNorm3d(width),
                nn.ReLU(True),
            ),
        )
        for name, inputs, outputs, stride in _stages(width):
            shortcut = nn.Sequential(
                nn.Conv3d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm3d(outputs)
            )
            first = video.BasicBlock(inputs, outputs, SpaceThenTime, stride, shortcut if stride > 1 else None)
            self.add_module(name, nn.Sequential(first, video.BasicBlock(outputs, outputs, SpaceThenTime)))
        self.pool = nn.Sequential(nn.AdaptiveAvgPool3d(1), nn.Flatten())


class SpaceThenTime(nn.Sequential):
    """A (2+1)D convolution."""

    def __init__(self, inputs: int, outputs: int, middle: int, stride: int = 1) -> None:
        super().__init__(
            nn.Conv3d(inputs, middle, (1, 3, 3), (1, stride, stride), (0, 1, 1), bias=False),
            nn.BatchNorm3d(middle),
            nn.ReLU(inplace=True),
            AlongTime(middle, outputs, (3, 1, 1), (stride, 1, 1), (1, 0, 0), bias=False),
        )


class AlongTime(nn.Conv3d):
    def forward(self, input: Tensor) -> Tensor:
        # oneDNN gives garbage for the bf16 weight gradient when it pads exactly two frames itself.
        if self.training and input.shape[2] == 2:
            return torch.conv3d(nn.functional.pad(input, (0, 0, 0, 0, 1, 1)), self.weight, None, self.stride)
        return super().forward(input)


class Standardise(nn.Module):
    """Inside the network, so that infrared reaches the device as one grey byte a pixel."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, mean: Colour, deviation: Colour, grey_video: bool = False) -> None:
        super().__init__()
        self.grey_video = grey_video
        shape, scale = ((3, 1, 1, 1), 255) if grey_video else ((3, 1, 1), 1)
        self.register_buffer("mean", torch.tensor(mean).view(shape) * scale, persistent=False)
        self.register_buffer("deviation", torch.tensor(deviation).view(shape) * scale, persistent=False)

    def forward(self, batch: Tensor) -> Tensor:
        return ((batch.unsqueeze(1).float() if self.grey_video else batch) - self.mean) / self.deviation


def _stages(width: int) -> list[tuple[str, int, int, int]]:
    """The name, input and output channels, and stride of a ResNet-18's four stages."""
    return [
        ("layer1", width, width, 1),
        *((f"layer{n + 2}", width << n, 2 * width << n, 2) for n in range(3)),
    ]
