"""Enhanced-SPMF (Pham and others, 2019): a clip's poses and motions as one small colour image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from gatewatch.clips import Clip
from gatewatch.encoders.sequences import fill_unseen, resize
from gatewatch.skeleton import Floats

Levels = NDArray[np.uint8]

SAVITZKY_GOLAY = np.array([-3, 12, 17, 12, -3], np.float32) / 35
JET: Levels = np.round(
    255 * np.clip(1.5 - np.abs(4 * np.linspace(0, 1, 256) - np.array([[3], [2], [1]])), 0, 1)
).astype(np.uint8)
"""`[3, 256]`: red, green and blue for each level."""


@dataclass(frozen=True)
class Spmf:
    """The joints listed first keep the most rows when the image is shrunk, so list the telling ones first."""

    kind: Literal["spmf"] = "spmf"
    enhanced: bool = True
    """Smooth the joints and equalise the image. Without, this is plain SPMF."""
    size: int = 32
    regions: tuple[int, int] = (8, 1)
    """How many down and across. Each is equalised alone."""
    at_gate: bool = False
    """Count the floor and the barrier as joints. Pairs of a body's own joints cannot show its height."""
    longest_distance: float = 2.0
    """Metres at the top of the colour map."""

    def fitted(self, clips: Sequence[Clip]) -> Self:
        spans = [np.linalg.norm(np.ptp(fill_unseen(clip.person), axis=1), axis=-1).max() for clip in clips]
        return replace(self, longest_distance=round(float(np.median(spans)), 3))

    def encode(self, clips: Sequence[Clip]) -> Floats:
        """`[clips, 3, size, size]`, from 0 to 1."""
        return np.stack([resize(self.image(clip).astype(np.float32), self.size) for clip in clips]) / 255

    def image(self, clip: Clip) -> Levels:
        """`[3, 2 * pairs, 2 * frames - 1]`: distances above directions, poses and motions alternating."""
        joints = fill_unseen(clip.person).astype(np.float32, copy=False)
        if self.enhanced:
            joints = smooth(joints)
        if self.at_gate:
            joints = with_landmarks(joints, clip.barrier_height)
        # Doubling the frames pairs each with itself, for a pose, and then with the next, for a motion.
        doubled = np.repeat(joints.T, 2, axis=-1)
        first, second = _pairs(joints.shape[1])
        vectors = doubled[:, first, :-1] - doubled[:, second, 1:]
        distances = np.sqrt(np.einsum("ijk,ijk->jk", vectors, vectors))
        levels = np.minimum(distances * (255 / self.longest_distance), 255).astype(np.uint8)
        directions = (vectors * (127.5 / np.maximum(distances, 1e-6)) + 127.5).astype(np.uint8)
        image = np.concatenate([JET.take(levels, axis=1), directions], axis=1)
        return equalise(image, self.regions) if self.enhanced else image


def smooth(joints: Floats) -> Floats:
    """A five-point quadratic Savitzky-Golay filter along the frames."""
    padded = joints[np.clip(np.arange(-2, len(joints) + 2), 0, len(joints) - 1)]
    smoothed: Floats = np.sum([w * padded[i : i + len(joints)] for i, w in enumerate(SAVITZKY_GOLAY)], axis=0)
    return smoothed


def with_landmarks(joints: Floats, barrier_height: float) -> Floats:
    """Two more joints in front: the floor under the body's middle, and the top of the barrier."""
    floor = joints.mean(axis=1, keepdims=True) * (1, 1, 0)
    barrier = np.broadcast_to((0, 0, barrier_height), floor.shape)
    return np.concatenate([floor, barrier, joints], axis=1, dtype=np.float32)


def equalise(image: Levels, regions: tuple[int, int]) -> Levels:
    """The paper's histogram equalisation, on each channel of each region of `[3, rows, columns]`."""
    (channels, rows, columns), (down, across) = image.shape, regions
    band = np.arange(channels)[:, None] * down + np.arange(rows) * down // rows
    bins = 256 * across * band[..., None] + 256 * (np.arange(columns) * across // columns) + image
    below = np.bincount(bins.ravel(), minlength=channels * down * across * 256).reshape(-1, 256).cumsum(1)
    equalised: Levels = (255 * below // np.maximum(below[:, -1:], 1)).astype(np.uint8).take(bins)
    return equalised


@lru_cache
def _pairs(joints: int) -> tuple[NDArray[np.intp], ...]:
    return np.triu_indices(joints, 1)
