"""Movement that no body can make, which is how one passage looks while its camera is being knocked."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gatewatch.calibration.knock import HIP_HEIGHT
from gatewatch.clips import RATE, Clip
from gatewatch.skeleton import ANKLES, Floats, Joint, stature

_UNDERGROUND = -0.25
_WALKERS_HIPS = 1.15
_CABINET, _HOP = 1.0, 0.25
_FASTEST_RISE = 5.5  # Metres a second. A high jumper leaves the ground at about 4.5.
_GLIDE_FRAMES = 8  # In free flight for this long, the hips would sag by a quarter of a metre.


def jolt_fault(clip: Clip) -> str | None:
    """Holds for this passage alone: it takes several to show that a camera has stayed turned."""
    feat = _impossible_feat(clip)
    return feat and f"this person seems to {feat}, as when a camera is knocked."


def _impossible_feat(clip: Clip) -> str | None:
    person = clip.person
    hips = np.sort(person[np.isfinite(person[:, Joint.PELVIS, 2]), Joint.PELVIS, 2])
    if len(hips) < 3:
        return None
    if hips[2] < _UNDERGROUND:
        return "sink through the floor"
    if hips[-1] < _WALKERS_HIPS:
        return None
    height = stature(person)
    if hips[-3] > max(clip.barrier_height, _CABINET) + HIP_HEIGHT * height + _HOP:
        return "rise higher than anyone can jump"
    if (np.fmin.reduce(np.diff(person[..., 2], axis=0), axis=1) * RATE > _FASTEST_RISE).any():
        return "rise faster than anyone can jump"
    return "walk on air" if _glides(person, height) else None


def _glides(person: Floats, height: float) -> bool:
    """Standing tall and travelling in a straight line, with both feet well off the floor."""
    _, along, hips = person[:, Joint.PELVIS].T
    feet = np.fmin(*person[:, ANKLES, 2].T)
    aloft = (feet > 0.35) & (hips - feet > 0.38 * height) & (person[:, Joint.NECK, 2] - hips > 0.22 * height)
    aloft, along, hips = (sliding_window_view(values, _GLIDE_FRAMES) for values in (aloft, along, hips))
    off_line = hips - np.linspace(hips[:, 0], hips[:, -1], _GLIDE_FRAMES, axis=1)
    level = (np.ptp(off_line, axis=1) < 0.08) & (np.ptp(hips, axis=1) < 0.3)
    return bool((aloft.all(axis=1) & level & (along[:, -1] - along[:, 0] > 0.25)).any())
