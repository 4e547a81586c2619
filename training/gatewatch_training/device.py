"""Where and how precisely a network runs. Needs torch alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gatewatch.errors import GatewatchError

_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


@dataclass(frozen=True)
class Device:
    name: str = "cpu"
    half: torch.dtype | None = None
    """The type for mixed precision, or None for fp32 throughout."""

    @classmethod
    def choose(cls, name: str = "auto", mixed_precision: bool = True) -> Self:
        """CUDA where there is one, and half precision where the hardware has it."""
        if name == "auto":
            name = "cuda" if torch.cuda.is_available() else "cpu"
        if name == "cpu":
            native = torch.cpu._is_avx512_bf16_supported()
            return cls(name, torch.bfloat16 if mixed_precision and native else None)
        if not (name.startswith("cuda") and torch.cuda.is_available()):
            raise GatewatchError(f"there is no device {name} here; use cpu, or cuda on a machine with a GPU")
        half = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
        return cls(name, half if mixed_precision else None)

    @property
    def kind(self) -> str:
        return torch.device(self.name).type

    def autocast(self) -> torch.autocast:
        # Cached casts would outlive a captured CUDA graph.
        return torch.autocast(self.kind, self.half, enabled=self.half is not None, cache_enabled=False)

    def place(self, network: nn.Module) -> nn.Module:
        """Moves the network here, with its convolutions' channels last."""
        for weight in network.to(self.name).parameters():
            if layout := _CHANNELS_LAST.get(weight.dim()):
                weight.data = weight.data.clone(memory_format=layout)
        return network

    def send(self, batch: Iterable[NDArray[Any] | Tensor]) -> list[Tensor]:
        """Through pinned memory to a GPU, so that the copy overlaps its work."""
        tensors = map(torch.as_tensor, batch)
        if self.kind == "cpu":
            return list(tensors)
        return [tensor.pin_memory().to(self.name, non_blocking=True) for tensor in tensors]
