"""A torch network served on a GPU: half precision, channels last, pinned batches and CUDA graphs.

This needs torch alone. On a CPU it takes the same steps but for the graphs.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gatewatch_training.device import Device

WARM_UP_RUNS = 3


class _Captured(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    logits: Tensor


class TorchRuntime:
    def __init__(self, network: nn.Module, device: Device) -> None:
        self._network, self._device = device.place(network).eval(), device
        self._captured: dict[int, _Captured] = {}

    @torch.no_grad()
    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
        """`[clips, classes]` logits."""
        tensors = self._device.send(inputs.values())
        logits = self._replay(tensors) if self._device.kind == "cuda" else self._forward(tensors)
        return logits.cpu().numpy()

    def _forward(self, tensors: list[Tensor]) -> Tensor:
        with self._device.autocast():
            logits: Tensor = self._network(*tensors)
        return logits.float()

    def _replay(self, tensors: list[Tensor]) -> Tensor:
        """A graph has one batch size, so batches are padded to a power of two."""
        clips = len(tensors[0])
        size = 1 << (clips - 1).bit_length()
        if size not in self._captured:
            self._captured[size] = self._capture([t.new_zeros(size, *t.shape[1:]) for t in tensors])
        captured = self._captured[size]
        for fixed, tensor in zip(captured.inputs, tensors, strict=True):
            fixed[:clips].copy_(tensor)
        captured.graph.replay()
        return captured.logits[:clips]

    def _capture(self, tensors: list[Tensor]) -> _Captured:
        # cuDNN picks its algorithms in the first runs, which must be off the default stream.
        side = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(WARM_UP_RUNS):
                self._forward(tensors)
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            logits = self._forward(tensors)
        return _Captured(graph, tensors, logits)
