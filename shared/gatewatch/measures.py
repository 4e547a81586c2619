"""Plain geometry of a passage, for the policy's exemptions and for the reasons that staff read."""

import math

import numpy as np

from gatewatch.clips import CLIP_TIMES, Clip
from gatewatch.events import Measures
from gatewatch.skeleton import HIPS, KNEES, SHOULDERS, Floats, Joint, seen_median, stature

_AT_BARRIER = np.abs(CLIP_TIMES) <= 0.5
_UPPER_BODY = [Joint.HEAD, Joint.NECK, *SHOULDERS]


def measure(clip: Clip) -> Measures:
    """Of a passage's clip, in the gate's frame."""
    heights = clip.person[_AT_BARRIER, :, 2]
    hips = np.fmax.reduce(heights[:, [Joint.PELVIS, *HIPS]], axis=1)
    top = np.fmax.reduce(heights[:, _UPPER_BODY], axis=1)
    height = stature(clip.person)
    return Measures(
        stature=_metres(height),
        seen=round(float(np.isfinite(hips + top).mean()), 3),
        pelvis_height=_metres(np.fmax.reduce(hips)),
        head_height=_metres(np.fmin.reduce(top)),
        seated=_is_seated(clip.person, height),
    )


def _is_seated(person: Floats, height: float) -> bool:
    """Upright at seat height all the way, with no stride. Someone who ducks goes down, leans or steps."""
    pelvis = person[:, Joint.PELVIS]
    seen = np.isfinite(pelvis[:, 2])
    seat = np.sort(pelvis[seen, 2])
    if (
        len(seat) < 8
        or not 0.4 < seat[len(seat) // 2] < min(0.75, 0.48 * height)
        or seat[-2] - seat[1] > 0.15
    ):
        return False
    trunk = seen_median(person[:, Joint.NECK] - pelvis)
    knee_gap = person[:, KNEES[0], 1] - person[:, KNEES[1], 1]
    stride = seen_median(np.abs(knee_gap - seen_median(knee_gap)))
    return bool(trunk[2] > abs(trunk[1]) and not stride > 0.07)


def _metres(value: float) -> float | None:
    return round(float(value), 3) if math.isfinite(value) else None
