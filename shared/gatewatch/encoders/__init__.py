"""Clips to the arrays that networks read, written once for training and serving.

Encoders are frozen records whose fields are the preprocessing constants that a model's card stores.
They import only NumPy until infrared is read.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gatewatch.clips import Clip
from gatewatch.encoders.infrared_crop import InfraredCrop
from gatewatch.encoders.kinematics import Kinematics
from gatewatch.encoders.skeleton_map import SkeletonMap
from gatewatch.encoders.spmf import Spmf
from gatewatch.errors import GatewatchError
from gatewatch.skeleton import CORE_JOINTS

Inputs = dict[str, NDArray[Any]]
"""A batch for a network: `skeleton`, `infrared` or both, each with one row a clip."""
LARGEST_SIDE = 1024


@dataclass(frozen=True)
class Encoding:
    """All that a model reads of a clip."""

    skeleton: Kinematics | Spmf | SkeletonMap | None = None
    infrared: InfraredCrop | None = None
    joints: tuple[str, ...] = CORE_JOINTS

    def __post_init__(self) -> None:
        if not (self.skeleton or self.infrared):
            raise ValueError("a model reads skeletons, infrared or both")
        if isinstance(self.skeleton, SkeletonMap) and not set(self.skeleton.origin) <= set(self.joints):
            raise ValueError("the skeleton map's origin must be among the joints")
        for encoder in (self.skeleton, self.infrared):
            for setting in ("size", "frames", "regions"):
                if not all(1 <= value <= LARGEST_SIDE for value in np.ravel(getattr(encoder, setting, 1))):
                    raise ValueError(f"an encoder's {setting} must be from 1 to {LARGEST_SIDE}")

    def blank(self) -> Inputs:
        """A batch of one clip in which nothing happens."""
        still = Clip(np.zeros((2, len(self.joints), 3), np.float32), joint_names=self.joints)
        inputs = self.encode_skeletons([still])
        if crop := self.infrared:
            inputs["infrared"] = np.zeros((1, crop.frames, crop.size, crop.size), np.uint8)
        return inputs

    def fitted(self, clips: Sequence[Clip]) -> Self:
        """With the constants that come from the training split."""
        if self.skeleton is None:
            return self
        return replace(self, skeleton=self.skeleton.fitted([clip.select(self.joints) for clip in clips]))

    def encode(self, clips: Sequence[Clip]) -> Inputs:
        inputs = self.encode_skeletons(clips)
        if self.infrared:
            videos = [clip.infrared for clip in clips if clip.infrared]
            if len(videos) < len(clips):
                raise GatewatchError("this model reads infrared, and a clip has none")
            inputs["infrared"] = np.stack([self.infrared.encode(video) for video in videos])
        return inputs

    def encode_skeletons(self, clips: Sequence[Clip]) -> Inputs:
        if self.skeleton is None:
            return {}
        return {"skeleton": self.skeleton.encode([clip.select(self.joints) for clip in clips])}
