"""A jointed figure: its proportions, its poses, and the joints that they give."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from gatewatch.skeleton import (
    ANKLES,
    BONE_SHARES,
    BONES,
    CORE_JOINTS,
    ELBOWS,
    HIPS,
    KNEES,
    SHOULDERS,
    WRISTS,
    Floats,
    Joint,
)

_SIDES = np.array([-1.0, 1.0])  # Left and right along x, for someone facing +y.
_FLESH = np.full(len(CORE_JOINTS), 0.06)  # How far each joint stays off the floor, as a share of stature.
_FLESH[ANKLES], _FLESH[KNEES], _FLESH[ELBOWS], _FLESH[WRISTS] = 0.05, 0.035, 0.03, 0.025
_MIRRORED = [0, 1, 2, 6, 7, 8, 3, 4, 5, 12, 13, 14, 9, 10, 11]


class Pose(NamedTuple):
    """Degrees, unless stated. Limbs are measured forwards from straight down; all zeros is standing."""

    lean: float = 0
    tilt: float = 0
    nod: float = 0
    left_thigh: float = 0
    right_thigh: float = 0
    left_spread: float = 0
    right_spread: float = 0
    left_knee: float = 0
    right_knee: float = 0
    left_arm: float = 0
    right_arm: float = 0
    left_wing: float = 0
    right_wing: float = 0
    left_elbow: float = 0
    right_elbow: float = 0
    twist: float = 0
    """The whole body, about its length; then `spin` head over heels, `bank` right and `turn` left."""
    spin: float = 0
    bank: float = 0
    turn: float = 0
    x: float = 0
    """Metres to the right of the lane's middle."""
    height: float = 0
    """The pelvis is at least this many metres up; otherwise the body rests on the floor."""
    left_grip: float = 0
    """0 to 1: how firmly that hand is on the cabinet."""
    right_grip: float = 0
    gait: float = 0
    """How much of the walking cycle is added."""

    def but(self, **changes: float) -> Self:
        """A copy with changes; `thigh=90` sets both thighs."""
        for name in [name for name in changes if name not in self._fields]:
            value = changes.pop(name)
            changes = {f"left_{name}": value, f"right_{name}": value} | changes
        return self._replace(**changes)


def channel(name: str) -> slice:
    """The columns of a `[frames, len(Pose)]` array that hold `name`; both sides' for `"thigh"`."""
    if name in Pose._fields:
        return slice(Pose._fields.index(name), Pose._fields.index(name) + 1)
    return slice(Pose._fields.index(f"left_{name}"), Pose._fields.index(f"right_{name}") + 1)


@dataclass(frozen=True, slots=True)
class Build:
    stature: float
    bones: Floats
    """Lengths in the order of BONES."""

    @classmethod
    def random(cls, rng: Generator, stature: float) -> Self:
        """Proportions vary between people, and more still between trackers' ideas of where a joint is."""
        spread = rng.normal(1, [0.06, 0.2, 0.13, 0.06, 0.06, 0.15, 0.07, 0.07]).clip(0.6, 1.5)
        shares = BONE_SHARES * np.concatenate([spread[:2], spread[2:].repeat(2)])
        upright = [0, 10, 12]  # Trunk, thigh and shin add up to the same height however they share it.
        shares[upright] *= BONE_SHARES[upright].sum() / shares[upright].sum()
        return cls(stature, stature * shares)

    @property
    def leg(self) -> float:
        """The height of the pelvis when standing."""
        return float(self.bones[10] + self.bones[12] + 0.05 * self.stature)


def articulate(poses: Floats, y: Floats, build: Build, handholds: Floats) -> Floats:
    """`[frames, len(Pose)]` at places `y` along the lane to `[frames, 15, 3]`. `handholds` is `[2, 3]`."""
    radians = np.radians(poses)
    lean, tilt, nod, twist, spin, bank, turn = (
        radians[:, Pose._fields.index(name)]
        for name in ("lean", "tilt", "nod", "twist", "spin", "bank", "turn")
    )
    thigh, spread, knee, arm, wing, elbow = (
        radians[:, channel(name)] for name in ("thigh", "spread", "knee", "arm", "wing", "elbow")
    )
    trunk, neck, shoulder, _, upper_arm, _, forearm, _, hip, _, femur, _, shin, _ = build.bones
    across = np.stack([np.cos(tilt), np.zeros_like(tilt), -np.sin(tilt)], axis=-1)

    joints = np.zeros((len(poses), len(CORE_JOINTS), 3))
    joints[:, Joint.NECK] = trunk * _pointing(np.pi - lean, tilt)
    joints[:, Joint.HEAD] = joints[:, Joint.NECK] + neck * _pointing(np.pi - lean - nod, tilt)
    joints[:, SHOULDERS] = joints[:, Joint.NECK, None] + shoulder * _SIDES[:, None] * across[:, None]
    joints[:, ELBOWS] = joints[:, SHOULDERS] + upper_arm * _pointing(arm, wing * _SIDES)
    joints[:, WRISTS] = joints[:, ELBOWS] + forearm * _pointing(arm + elbow, 0.6 * wing * _SIDES)
    joints[:, HIPS, 0] = hip * _SIDES
    joints[:, KNEES] = joints[:, HIPS] + femur * _pointing(thigh, spread * _SIDES)
    joints[:, ANKLES] = joints[:, KNEES] + shin * _pointing(thigh - knee.clip(0), 0.7 * spread * _SIDES)

    for angle, first, second in ((twist, 0, 1), (spin, 2, 1), (bank, 2, 0), (turn, 0, 1)):
        if angle.any():
            rotate(joints, angle[:, None], first, second)
    floor = _FLESH * build.stature
    # Hands give way to the floor; they never hold the body up off its feet.
    bearing = np.delete(floor - joints[..., 2], [*WRISTS, *ELBOWS], axis=1).max(axis=1)
    height = np.maximum(bearing, poses[:, Pose._fields.index("height")])
    joints += np.stack([poses[:, Pose._fields.index("x")], y, height], axis=-1)[:, None]
    joints[..., 2] = np.maximum(joints[..., 2], floor)
    if (grip := poses[:, channel("grip")].clip(0, 1)[..., None]).any():
        _reach(joints, handholds, grip, upper_arm, forearm)
    return joints


def rotate(joints: Floats, angle: Floats | float, first: int, second: int) -> None:
    """In place, turning axis `first` towards axis `second`."""
    cos, sin, a, b = np.cos(angle), np.sin(angle), joints[..., first], joints[..., second]
    joints[..., first], joints[..., second] = cos * a - sin * b, sin * a + cos * b


def swap_sides(joints: Floats) -> Floats:
    return joints[:, _MIRRORED]


def mirror(joints: Floats) -> Floats:
    return swap_sides(joints) * np.array([-1, 1, 1], joints.dtype)


def refit(joints: Floats, build: Build) -> Floats:
    """The same angles on another body, with the pelvis left where it was."""
    fitted = joints.copy()
    for (parent, child), length in zip(BONES, build.bones, strict=True):
        fitted[:, child] = fitted[:, parent] + length * _unit(joints[:, child] - joints[:, parent])
    return fitted


def _pointing(forward: Floats, sideways: Floats) -> Floats:
    upright = np.cos(sideways)
    return np.stack([np.sin(sideways), upright * np.sin(forward), -upright * np.cos(forward)], axis=-1)


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return unit


def _reach(joints: Floats, targets: Floats, grip: Floats, upper_arm: float, forearm: float) -> None:
    """Two-bone inverse kinematics, with the elbows bending back and outwards."""
    shoulders = joints[:, SHOULDERS]
    way = joints[:, WRISTS] + grip * (targets - joints[:, WRISTS]) - shoulders
    distance = np.linalg.norm(way, axis=-1, keepdims=True).clip(0.1, upper_arm + forearm - 1e-3)
    axis = _unit(way)
    along = (upper_arm**2 - forearm**2 + distance**2) / (2 * distance)
    bend = joints[:, ELBOWS] - shoulders + grip * np.array([[-0.3, -0.5, 0], [0.3, -0.5, 0]])
    bend = _unit(bend - axis * (bend * axis).sum(axis=-1, keepdims=True))
    joints[:, ELBOWS] = shoulders + along * axis + np.sqrt((upper_arm**2 - along**2).clip(0)) * bend
    joints[:, WRISTS] = shoulders + distance * axis
