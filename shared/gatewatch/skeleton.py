"""The 15 core joints that every tracker can supply. An unseen joint is NaN, never zero."""

import math
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


class Joint(IntEnum):
    PELVIS = 0
    NECK = 1
    HEAD = 2
    LEFT_SHOULDER = 3
    LEFT_ELBOW = 4
    LEFT_WRIST = 5
    RIGHT_SHOULDER = 6
    RIGHT_ELBOW = 7
    RIGHT_WRIST = 8
    LEFT_HIP = 9
    LEFT_KNEE = 10
    LEFT_ANKLE = 11
    RIGHT_HIP = 12
    RIGHT_KNEE = 13
    RIGHT_ANKLE = 14


CORE_JOINTS = tuple(joint.name.lower() for joint in Joint)

SHOULDERS = [Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER]
ELBOWS = [Joint.LEFT_ELBOW, Joint.RIGHT_ELBOW]
WRISTS = [Joint.LEFT_WRIST, Joint.RIGHT_WRIST]
HIPS = [Joint.LEFT_HIP, Joint.RIGHT_HIP]
KNEES = [Joint.LEFT_KNEE, Joint.RIGHT_KNEE]
ANKLES = [Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE]

# (parent, child), each parent before its children.
BONES = (
    (Joint.PELVIS, Joint.NECK),
    (Joint.NECK, Joint.HEAD),
    *((Joint.NECK, shoulder) for shoulder in SHOULDERS),
    *zip(SHOULDERS, ELBOWS, strict=True),
    *zip(ELBOWS, WRISTS, strict=True),
    *((Joint.PELVIS, hip) for hip in HIPS),
    *zip(HIPS, KNEES, strict=True),
    *zip(KNEES, ANKLES, strict=True),
)
_PARENTS, _CHILDREN = np.array(BONES).T

# The share of a person's stature that each of BONES makes up, from anthropometric tables.
BONE_SHARES = np.array([0.29, 0.10, 0.105, 0.105, 0.17, 0.17, 0.145, 0.145, 0.055, 0.055, *[0.24] * 4])
_LEGS = np.isin(_CHILDREN, KNEES + ANKLES)
_TRUNK_AND_ARMS = (BONE_SHARES > 0.12) & ~_LEGS
_LEG_DOUBT = 1.3


def bone_lengths(joints: Floats) -> Floats:
    """`[..., joints, 3]` to `[..., bones]`, in the order of BONES."""
    bones = joints[..., _CHILDREN, :] - joints[..., _PARENTS, :]
    lengths: Floats = np.sqrt(np.einsum("...i,...i->...", bones, bones))
    return lengths


def seen_median(values: Floats) -> Floats:
    """The lower median down the first axis, skipping NaN; many times faster than `np.nanmedian`."""
    seen = np.count_nonzero(values == values, axis=0)
    middle = np.maximum(seen - 1, 0) // 2
    return np.take_along_axis(np.sort(values, axis=0), np.expand_dims(middle, 0), axis=0)[0]  # type: ignore[no-any-return]


def stature(joints: Floats) -> float:
    """One person's standing height from `[frames, joints, 3]`, whatever their pose; NaN if unseen.

    Only the long bones count: trackers disagree too much on where the head, shoulders and hips sit.
    """
    lengths = seen_median(bone_lengths(joints))
    seen = np.isfinite(lengths)

    def judged_by(bones: NDArray[np.bool]) -> float:
        return float(lengths[bones].sum() / BONE_SHARES[bones].sum()) if bones.any() else math.nan

    upper, legs = _TRUNK_AND_ARMS & seen, _LEGS & seen
    # Legs behind a cabinet are guessed, often at an adult's length, which would get a child accused.
    guessed = judged_by(legs) > _LEG_DOUBT * judged_by(upper)
    return judged_by(upper if guessed else upper | legs)
