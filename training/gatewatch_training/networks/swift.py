"""`swift`: a few temporal convolutions over per-frame features."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from gatewatch_training.networks import Shapes


@dataclass(frozen=True)
class Swift:
    kind: Literal["swift"] = "swift"
    width: int = 64
    dilations: tuple[int, ...] = (1, 2, 4)
    """One residual block each."""
    windows: tuple[tuple[int, int], ...] = ((12, 32), (21, 28))
    """Ranges of frames, each pooled alone. These are the approach and the crossing, which is frame 24."""
    dropout: float = 0.2
    input_dropout: float = 0.0
    """The share of features hidden for a whole clip in training."""

    def build(self, shapes: Shapes, classes: int) -> nn.Module:
        return SwiftNetwork(self, shapes["skeleton"][-1], classes)


class SwiftNetwork(nn.Module):
    def __init__(self, settings: Swift, features: int, classes: int) -> None:
        super().__init__()
        width, self.windows = settings.width, settings.windows
        self.stem = nn.Sequential(
            nn.BatchNorm1d(features, eps=1e-3, affine=False),
            nn.Dropout1d(settings.input_dropout),
            _convolution(features, width, 1, 1),
        )
        self.blocks = nn.ModuleList(_convolution(width, width, 3, gap) for gap in settings.dilations)
        self.dropout = nn.Dropout(settings.dropout)
        self.classifier = nn.Linear(2 * width * len(self.windows), classes)

    def forward(self, skeleton: Tensor) -> Tensor:
        """`[clips, frames, features]` to logits."""
        hidden = self.stem(skeleton.transpose(1, 2))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        windows = [hidden[:, :, start:stop] for start, stop in self.windows]
        pooled = torch.cat([pool for window in windows for pool in (window.mean(2), window.amax(2))], 1)
        logits: Tensor = self.classifier(self.dropout(pooled))
        return logits


def _convolution(inputs: int, outputs: int, length: int, dilation: int) -> nn.Module:
    convolution = nn.Conv1d(inputs, outputs, length, 1, dilation * (length // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.ReLU())
