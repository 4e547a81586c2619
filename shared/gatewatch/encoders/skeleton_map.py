"""FUSION's skeleton map (de Boissiere and Noumeir, 2020): joints down, frames across, x, y, z as colour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from gatewatch.clips import Clip
from gatewatch.encoders.sequences import fill_unseen, resize
from gatewatch.skeleton import Floats


@dataclass(frozen=True)
class SkeletonMap:
    kind: Literal["skeleton_map"] = "skeleton_map"
    size: int = 224
    people: Literal[1, 2] = 2
    origin: tuple[str, ...] = ("pelvis", "neck")
    """The joints whose mean, in the first person's first frame, is the origin: the middle of the spine."""
    lowest: float = -1.0
    highest: float = 1.0
    """The extremes over every axis of the training split, in metres."""

    def fitted(self, clips: Sequence[Clip]) -> Self:
        extremes = [(track.min(), track.max()) for clip in clips for track in self._centred(clip)]
        return replace(self, lowest=float(np.min(extremes)), highest=float(np.max(extremes)))

    def encode(self, clips: Sequence[Clip]) -> Floats:
        """`[clips, 3, size, size]`, from 0 to 1."""
        return np.stack([resize(self.image(clip), self.size) for clip in clips])

    def image(self, clip: Clip) -> Floats:
        """`[3, people * joints, frames]`. The second person's rows are zero while there is none."""
        frames, joints, _ = clip.person.shape
        image = np.zeros((3, self.people, joints, frames), np.float32)
        for slot, track in enumerate(self._centred(clip)):
            image[:, slot] = np.clip((track.T - self.lowest) / max(self.highest - self.lowest, 1e-6), 0, 1)
        if self.people == 2 and clip.other is not None:
            image[:, 1, :, np.isnan(clip.other).all((1, 2))] = 0
        return image.reshape(3, -1, frames)

    def _centred(self, clip: Clip) -> list[Floats]:
        tracks = [fill_unseen(clip.person)]
        if self.people == 2 and clip.other is not None and np.isfinite(clip.other).any():
            tracks.append(fill_unseen(clip.other))
        origin = tracks[0][0, [clip.joint_names.index(name) for name in self.origin]].mean(0)
        return [track - origin for track in tracks]
