"""What `swift` reads: each frame's pose and velocity, and at a gate where each joint passes the barrier."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from gatewatch.clips import Clip
from gatewatch.encoders.sequences import resample, resample_by_travel
from gatewatch.skeleton import CORE_JOINTS, Floats, Joint, seen_median

BARRIER_REACH = 0.3
"""Metres along the lane within which a joint counts as over or under the barrier."""
TRUNK = 0.4
"""Metres from pelvis to neck, to which bodies are scaled away from a gate."""
LARGEST = 4.0
"""Features are metres or metres a frame, so anything larger is a tracker's glitch."""


@dataclass(frozen=True)
class Kinematics:
    kind: Literal["kinematics"] = "kinematics"
    frames: int = 32
    at_gate: bool = True
    """Clips are in a gate's frame, so heights above the floor and the barrier mean something."""
    by_travel: float = 0.0
    """The share of frames placed by distance travelled, which shortens pauses. Not for use at a gate."""

    def __post_init__(self) -> None:
        if not 0 <= self.by_travel < 1 or (self.by_travel and self.at_gate):
            raise ValueError(
                "by_travel is a share under 1, and 0 at a gate, where the crossing has its frame"
            )

    def fitted(self, clips: Sequence[Clip]) -> Self:
        return self

    def encode(self, clips: Sequence[Clip]) -> Floats:
        """`[clips, frames, features]`. An unseen joint's features are zero; at a gate a mask says so."""
        if self.by_travel:
            clips = [
                replace(c, person=resample_by_travel(c.person, self.frames, self.by_travel)) for c in clips
            ]
        joints = np.stack([resample(clip.person, self.frames) for clip in clips]).astype(np.float32)
        if self.at_gate:
            barrier = np.array([clip.barrier_height for clip in clips], np.float32)
            features = np.concatenate(_at_gate(joints, barrier[:, None, None]), axis=-1)
        else:
            core = np.stack([resample(clip.select(CORE_JOINTS).person, self.frames) for clip in clips])
            features = np.concatenate(_anywhere(joints, core.astype(np.float32)), axis=-1)
        features[np.isnan(features)] = 0
        return np.clip(features, -LARGEST, LARGEST, out=features)


def _at_gate(joints: Floats, barrier: Floats) -> list[Floats]:
    x, y, z = np.moveaxis(joints, -1, 0)
    seen = np.isfinite(x + y + z)
    count = np.maximum(seen.sum(-1, keepdims=True, dtype=np.float32), 1)
    middle_x, middle_y = (np.where(seen, axis, 0).sum(-1, keepdims=True) / count for axis in (x, y))
    velocity = np.zeros_like(joints)
    velocity[:, 1:] = joints[:, 1:] - joints[:, :-1]
    at_barrier = np.exp(-np.square(y / BARRIER_REACH))
    return [
        seen.astype(np.float32),
        x - middle_x,
        y - middle_y,
        z,
        z - barrier,
        at_barrier,
        at_barrier * (z - barrier),
        velocity.reshape(*joints.shape[:2], -1),
        middle_x,
        middle_y,
    ]


def _anywhere(joints: Floats, core: Floats) -> list[Floats]:
    """Pose and distances on a body of standard size; each joint's velocity and way from its usual place."""
    neck, pelvis = core[:, :, [Joint.NECK]], core[:, :, [Joint.PELVIS]]
    trunk = seen_median(np.linalg.norm(neck - pelvis, axis=-1, keepdims=True).swapaxes(0, 1))
    scale = TRUNK / np.maximum(trunk, 0.1)[:, None]
    first, second = np.triu_indices(len(CORE_JOINTS), 1)
    padded = np.pad(joints, ((0, 0), (1, 1), (0, 0), (0, 0)), "edge")
    features = [
        scale * (joints - (neck + pelvis) / 2),
        scale[..., 0] * np.linalg.norm(core[:, :, first] - core[:, :, second], axis=-1),
        joints - seen_median(joints.swapaxes(0, 1))[:, None],
        padded[:, 2:] - padded[:, :-2],
    ]
    return [feature.reshape(*joints.shape[:2], -1).astype(np.float32) for feature in features]
