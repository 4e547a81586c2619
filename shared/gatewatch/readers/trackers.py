"""Each tracker's joints, and the one mapping from them to the joints of `Frames`."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gatewatch.skeleton import BONE_SHARES, CORE_JOINTS, Floats, bone_lengths, seen_median


class JointMap:
    """Turns a tracker's joints, in its own order, into the core joints followed by the rest."""

    def __init__(self, native_names: Sequence[str]) -> None:
        """`native_names` are in the spelling of this module; an empty one marks a slot that is no joint."""
        names = list(native_names)
        # The core neck lies between the shoulders. Kinect v2 and Nuitrack give that name to a higher point.
        if "neck" in names and {"spine_shoulder", "left_collar"} & set(names):
            names[names.index("neck")] = "upper_neck"
        if "spine_shoulder" in names:
            names[names.index("spine_shoulder")] = "neck"
        self.joint_names = (*CORE_JOINTS, *(name for name in names if name and name not in CORE_JOINTS))
        self.native_order = tuple(names)
        """What `joint_names` calls each of the tracker's joints, in the tracker's order."""
        self._sources = [names.index(name) if name in names else 0 for name in self.joint_names]
        self._absent = [index for index, name in enumerate(self.joint_names) if name not in names]
        self._stand_ins = [
            (CORE_JOINTS.index(joint), [self.joint_names.index(name) for name in others])
            for joint, others in _STAND_INS
            if joint not in names and set(others) <= set(names)
        ]

    def joints(self, positions: ArrayLike, confidence: ArrayLike | None = None, scale: float = 1) -> Floats:
        """`[..., native joints, 3]` to float32 `[..., joint_names, 3]`, multiplied by `scale`.

        A joint is unseen if its `confidence` is 0, if it is not finite, or if it sits at the very origin.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            joints = np.asarray(positions, np.float32).take(self._sources, axis=-2)
            reach = np.abs(joints) @ np.ones(3, np.float32)
        unseen = ~np.isfinite(reach) | (reach == 0)
        if confidence is not None:
            unseen |= np.asarray(confidence).take(self._sources, axis=-1) <= 0
        unseen[..., self._absent] = True
        joints[unseen] = np.nan
        for joint, others in self._stand_ins:
            own, middle = joints[..., joint, :], (joints[..., others, :] / len(others)).sum(axis=-2)
            joints[..., joint, :] = np.where(np.isnan(own), middle, own)
        return joints if scale == 1 else joints * np.float32(scale)


# Where a tracker lacks a core joint, the middle of the first of these groups to be seen takes its place.
_STAND_INS = (
    ("pelvis", ("left_hip", "right_hip")),
    ("pelvis", ("waist",)),
    ("neck", ("left_shoulder", "right_shoulder")),
    ("neck", ("left_collar",)),
    ("head", ("left_ear", "right_ear")),
    ("head", ("nose",)),
    ("head", ("left_ear",)),
    ("head", ("right_ear",)),
    ("left_wrist", ("left_hand",)),
    ("right_wrist", ("right_hand",)),
    ("left_ankle", ("left_foot",)),
    ("right_ankle", ("right_foot",)),
)


@dataclass(frozen=True)
class Tracker:
    name: str
    native_names: tuple[str, ...]
    rate: float | None = None
    """Frames a second, if the sensor has only one rate."""

    @cached_property
    def map(self) -> JointMap:
        return JointMap(self.native_names)


def _side(side: str, parts: str) -> list[str]:
    return [f"{side}_{part}" for part in parts.split()]


def _left_then_right(parts: str) -> list[str]:
    return _side("left", parts) + _side("right", parts)


def _in_pairs(parts: str) -> list[str]:
    return [name for part in parts.split() for name in _left_then_right(part)]


_LEGS = _left_then_right("hip knee ankle foot")
_KINECT_LIMBS = (*_left_then_right("shoulder elbow wrist hand"), *_LEGS)
_NUITRACK_TRUNK = ("head", "neck", "torso", "waist")

AZURE_KINECT = Tracker(
    "azure-kinect",
    (
        *("pelvis", "spine_navel", "spine_chest", "neck"),
        *_left_then_right("clavicle shoulder elbow wrist hand hand_tip thumb"),
        *_LEGS,
        *("head", "nose", *_left_then_right("eye ear")),
    ),
)
# Early releases of the SDK had no hands.
AZURE_KINECT_26 = Tracker(
    "azure-kinect-26",
    tuple(name for name in AZURE_KINECT.native_names if not name.endswith(("hand", "hand_tip", "thumb"))),
)
KINECT_V2 = Tracker(
    "kinect-v2",
    (
        *("pelvis", "spine_mid", "neck", "head"),
        *_KINECT_LIMBS,
        *("spine_shoulder", *_left_then_right("hand_tip thumb")),
    ),
    rate=30,
)
KINECT_V1 = Tracker("kinect-v1", ("pelvis", "spine_mid", "spine_shoulder", "head", *_KINECT_LIMBS), rate=30)
NUITRACK = Tracker(
    "nuitrack",
    (
        *_NUITRACK_TRUNK,
        *_left_then_right("collar shoulder elbow wrist hand"),
        *_left_then_right("hip knee ankle"),
    ),
)
# Nuitrack's whole enumeration, with the five slots that it never fills.
NUITRACK_25 = Tracker(
    "nuitrack-25",
    ("", *_NUITRACK_TRUNK, *_left_then_right("collar shoulder elbow wrist hand hand_tip"), *_LEGS),
)
ZED_18 = Tracker(
    "zed-18",
    (
        *("nose", "neck"),
        *(*_side("right", "shoulder elbow wrist"), *_side("left", "shoulder elbow wrist")),
        *(*_side("right", "hip knee ankle"), *_side("left", "hip knee ankle")),
        *("right_eye", "left_eye", "right_ear", "left_ear"),
    ),
)
ZED_34 = Tracker("zed-34", (*AZURE_KINECT.native_names, "left_heel", "right_heel"))
ZED_38 = Tracker(
    "zed-38",
    (
        *("pelvis", "spine_1", "spine_2", "spine_3", "neck", "nose"),
        *_in_pairs("eye ear clavicle shoulder elbow wrist hip knee ankle big_toe small_toe heel"),
        *_in_pairs("thumb index middle pinky"),
    ),
)
_RARER = (KINECT_V1, NUITRACK_25, AZURE_KINECT_26)
TRACKERS = {
    tracker.name: tracker for tracker in (AZURE_KINECT, KINECT_V2, NUITRACK, ZED_18, ZED_34, ZED_38, *_RARER)
}
JOINT_COUNTS = {len(tracker.native_names) for tracker in TRACKERS.values()}

MAX_MISFIT = 0.35


def tracker_named_by(joint_names: Iterable[str]) -> Tracker | None:
    """The smallest tracker that has all of these joints, unless they are common to all."""
    names = set(joint_names)
    having = [tracker for tracker in TRACKERS.values() if names <= set(tracker.native_names)]
    if not having or names <= set(CORE_JOINTS):
        return None
    return min(having, key=lambda tracker: len(tracker.native_names))


def numbering(numbers: Collection[int]) -> range:
    """Joints count from 0 or from 1, but Nuitrack's own numbers skip those that it never fills."""
    skips = max(numbers) in (23, 24) and 0 not in numbers and len(numbers) < 25
    return range(25) if skips else range(min(*numbers, 1), max(numbers) + 1)


def misfit(joints: NDArray[np.floating]) -> float:
    """How unlike a person's these `[rows, joints, 3]` bones are: about 0.15 for real ones, in any unit.

    It tells a right guess at the order of unnamed joints from a wrong one.
    """
    joints = joints[~np.isnan(joints).all(axis=(1, 2))]
    if not len(joints):
        return np.inf
    with np.errstate(all="ignore"):
        ratios = np.log(bone_lengths(joints.astype(np.float64)) / BONE_SHARES)
        errors = seen_median(np.abs(ratios - seen_median(ratios.T)[:, None]))
        lopsided = seen_median(np.abs(ratios[:, 2::2] - ratios[:, 3::2]))  # Each left bone against its right.
    seen = errors[~np.isnan(errors)]
    if len(seen) < len(errors) / 2:
        return np.inf
    return float(np.minimum(seen, 2).mean() + np.minimum(np.nan_to_num(lopsided), 2).mean() / 2)
