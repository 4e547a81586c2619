"""The same movement as another person would make it: on other bones, and with other habits."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from gatewatch.encoders.sequences import fill_unseen
from gatewatch.skeleton import Floats

_LIMBS = [
    (root, *(f"{side}_{part}" for part in parts))
    for side in ("left", "right")
    for root, *parts in (
        ("neck", "shoulder", "elbow", "wrist", "hand", "hand_tip"),
        ("pelvis", "hip", "knee", "ankle", "foot"),
    )
]
_SPINE = ("pelvis", "spine_mid", "neck", "head")


@dataclass(frozen=True)
class Physique:
    """Each number is the largest change, drawn uniformly. Joints off the spine and limbs stay put."""

    length: float = 0.0
    """Share of each bone's length."""
    swing: float = 0.0
    """Share of how far each bone turns from its first pose."""
    aim: float = 0.0
    """Degrees by which each whole limb turns about each axis."""

    def apply(self, track: Floats, names: tuple[str, ...], rng: np.random.Generator) -> Floats:
        """`[frames, joints, 3]`."""
        joints = fill_unseen(track)
        changed = joints.copy()
        for chain in (_SPINE, *_LIMBS):
            turn = cv2.Rodrigues(np.radians(self.aim) * rng.uniform(-1, 1, 3))[0]
            for parent, child in pairwise(names.index(name) for name in chain if name in names):
                bone = self._varied(joints[:, child] - joints[:, parent], rng)
                in_limb = chain is not _SPINE and names[parent] != chain[0]
                changed[:, child] = changed[:, parent] + (bone @ turn if in_limb else bone)
        return np.where(np.isnan(track), track, changed)

    def _varied(self, bone: Floats, rng: np.random.Generator) -> Floats:
        swung = bone + self.swing * rng.uniform(-1, 1) * (bone - bone[0])
        length, now = (np.linalg.norm(vectors, axis=1, keepdims=True) for vectors in (bone, swung))
        varied: Floats = swung * length / np.maximum(now, 1e-6) * (1 + self.length * rng.uniform(-1, 1))
        return varied
