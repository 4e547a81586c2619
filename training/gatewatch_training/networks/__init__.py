"""The networks. Each is described by a frozen record, which a bundle's card stores, with a `build` method.

A built network takes its inputs in the order skeleton, infrared, and ends in a linear `classifier`.
This package needs torch and torchvision alone.
"""

from collections.abc import Mapping

Shapes = Mapping[str, tuple[int, ...]]
"""The shape of each input, without the batch."""
