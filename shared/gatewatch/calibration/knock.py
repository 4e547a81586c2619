"""Notices that a camera no longer points where its calibration says."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gatewatch.site import Gate
from gatewatch.skeleton import ANKLES, SHOULDERS, Floats, Joint, stature

ANKLE_HEIGHT, HIP_HEIGHT = 0.05, 0.52
"""Above the floor, in shoes, as shares of stature."""

_MIN_FRAMES = 15
_HALF_A_BODY = 0.13  # Nobody's middle gets nearer to a cabinet.


class _Symptom(NamedTuple):
    alarm: float
    """The evidence at which it becomes a fault."""
    fault: str


_SYMPTOMS = (
    _Symptom(1.2, "people seem to walk above or below the floor"),
    _Symptom(3.0, "people seem to lean sideways"),
    _Symptom(2.0, "people seem to walk through the cabinets"),
    _Symptom(4.0, "people seem to cross the lanes at a slant"),
)
_MOST_FROM_ONE = 0.5
_MARGIN = 1.5  # Evidence kept beyond the alarm, so that one lucky passage does not clear a fault.


class KnockDetector:
    """Watches whether people who simply walk through still do so on the floor, upright and in their lane.

    Each symptom has a cumulative sum: a walker adds how far they exceed its tolerance, or takes off how far
    they stay within it. A fault starts when a sum reaches its alarm, and ends when that sum is back at 0.
    """

    def __init__(self, state: Sequence[Sequence[float]] | None = None) -> None:
        evidence, raised = state or ([0.0] * len(_SYMPTOMS),) * 2
        self._evidence, self._raised = list(evidence), list(map(bool, raised))

    def state(self) -> list[list[float]]:
        """For the constructor, as plain lists."""
        return [list(self._evidence), list(map(float, self._raised))]

    @property
    def fault(self) -> str | None:
        for symptom, raised in zip(_SYMPTOMS, self._raised, strict=True):
            if raised:
                return f"{symptom.fault}, as when a camera has been knocked. Calibrate it again."
        return None

    def add(self, person: Floats, gate: Gate) -> None:
        """Take a passage's `[frames, joints, 3]`, in the gate's frame."""
        for index, excess in enumerate(_excesses(person, gate)):
            if not math.isnan(excess):
                alarm = _SYMPTOMS[index].alarm
                evidence = self._evidence[index] = min(
                    max(self._evidence[index] + excess, 0), alarm + _MARGIN
                )
                self._raised[index] = evidence >= alarm or (self._raised[index] and evidence > 0)


def _excesses(person: Floats, gate: Gate) -> list[float]:
    """How far past each symptom's tolerance, in tolerances. Only a plain walk or the impossible counts."""
    person = person[np.isfinite(person[:, Joint.PELVIS, 2] + person[:, Joint.NECK, 2])]
    if len(person) < _MIN_FRAMES:
        return []
    pelvis = person[:, Joint.PELVIS].astype(np.float64)
    centred = pelvis - pelvis.mean(axis=0)
    _, (slant, spread, climb), (_, _, bounce) = (centred.T @ centred / len(centred)).tolist()
    aside, forward, up = (person[:, Joint.NECK] - pelvis).mean(axis=0).tolist()
    is_level = spread > 0.2**2 and bounce - climb**2 / spread < 0.045**2 and abs(climb) < 0.5 * spread
    is_upright = up > 1.5 * math.hypot(aside, forward)
    rise, sure = _rise(person)
    # Wherever the legs are guessed to be, nobody sits that low or stands that far above the cabinets.
    lowest = -0.6 if is_upright and sure else -1.0
    if rise < lowest or rise > gate.barrier_height + 0.2:
        return [math.inf]
    if not (is_level and is_upright):
        return []

    across = person[:, SHOULDERS[0]] - person[:, SHOULDERS[1]]
    # A real lean tips the shoulders less than the trunk, or the other way; a rolled camera tips both alike.
    tip = _quantile(np.arctan2(across[:, 2] * -np.sign(across[:, 0]), np.abs(across[:, 0])), 0.5)
    ratios = [
        abs(rise) / 0.15,
        abs(_agreed(math.atan2(aside, up), tip)) / math.radians(4),
        abs(pelvis[np.abs(pelvis[:, 1]).argmin(), 0]) / (gate.width / 2 - _HALF_A_BODY),
        abs(math.atan2(slant, spread)) / math.radians(11),
    ]
    excesses = [min(float(ratio) - 1, _MOST_FROM_ONE) for ratio in ratios]
    # Walking on air looks like jumping, and sloping into the floor like ducking: one clear case is enough.
    if sure and (rise > 0 or abs(climb) > 0.08 * spread):
        excesses[0] = ratios[0] - 1
    return excesses


def _rise(person: Floats) -> tuple[float, bool]:
    """Metres above the floor, and whether the feet bear it out. Guessed legs mislead only the feet."""
    height = stature(person)
    hips = _quantile(person[:, Joint.PELVIS, 2], 0.25) - HIP_HEIGHT * height
    feet = _quantile(np.fmin(*person[:, ANKLES, 2].T), 0.25) - ANKLE_HEIGHT * height
    return (hips, False) if math.isnan(feet) else (_agreed(hips, feet), True)


def _agreed(one: float, other: float) -> float:
    """As much as two witnesses both claim; NaN if either is."""
    return 0.0 if one * other < 0 else float(np.sign(one) * np.minimum(abs(one), abs(other)))


def _quantile(values: Floats, share: float) -> float:
    seen = sorted(value for value in values.tolist() if value == value)
    return float(seen[int(share * len(seen))]) if len(seen) >= _MIN_FRAMES / 2 else math.nan
