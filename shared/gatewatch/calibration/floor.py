"""The floor, from the people standing and walking on it."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from gatewatch.calibration.knock import ANKLE_HEIGHT, HIP_HEIGHT
from gatewatch.errors import GatewatchError
from gatewatch.frames import Frames
from gatewatch.skeleton import ANKLES, HIPS, KNEES, SHOULDERS, Floats, Joint, seen_median, stature

SPELL = 1.5
"""Seconds of one body that make one observation: at least a whole stride."""
_MIN_WALKING_SPELLS = 8
_UPRIGHT = np.cos(np.radians(25))

# How far each kind of observation strays from a level floor, in metres or radians.
_FEET_NOISE, _HIPS_NOISE, _PATH_NOISE = 0.025, 0.08, 0.025
_SIDEWAYS_NOISE, _FORWARD_NOISE = np.radians(3), np.radians(12)


@dataclass(frozen=True, slots=True)
class _Spell:
    joints: Floats
    stature: float
    axis: Floats
    """The body's own "up", of length 1."""
    travel: Floats
    """Of the hips, from the first half of the spell to the second."""


def find_floor(frames: Frames) -> Floats:
    """A 3x4 rigid transform from the camera's axes to ones with z up and the floor at 0.

    The camera is above the origin and looks towards +y.
    """
    spells = _upright_spells(frames)
    up = _unit(seen_median(np.array([spell.axis for spell in spells])))
    height = 0.0
    for _ in range(3):  # Which foot is the lower one depends on the answer.
        rotation = _level_axes(up, spells)
        slope_x, slope_y, height = _fit_plane(spells, rotation)
        up = _unit(np.array([-slope_x, -slope_y, 1]) @ rotation)
    return np.column_stack([_level_axes(up, spells), [0, 0, -height]])


def looks_mirrored(frames: Frames) -> bool:
    """Whether nearly every bent knee bends backwards, judged by which hip is called the left."""
    hips, knees, ankles = (frames.joints[:, pair].astype(np.float64) for pair in (HIPS, KNEES, ANKLES))
    # Thigh x shin points to the person's left. A mirror turns that round, but not the line of the hips.
    bends = np.cross(knees - hips, ankles - knees)
    leftwards = hips[:, :1] - hips[:, 1:]
    with np.errstate(all="ignore"):
        turn = (bends * leftwards).sum(axis=2) / np.linalg.norm(leftwards, axis=2)
        turn /= np.square(knees - hips).sum(axis=2)
    bent = turn[np.abs(turn) > 0.3]
    return len(bent) >= 30 and bool((bent < 0).mean() > 0.85)


def _upright_spells(frames: Frames) -> list[_Spell]:
    """Of walkers alone if there are enough, which leaves out posters and people who sit or stoop."""
    rows = defaultdict(list)
    trunk_seen = np.isfinite(frames.joints[:, [Joint.PELVIS, Joint.NECK], 0]).all(axis=1)
    for row in np.flatnonzero(trunk_seen).tolist():
        rows[frames.bodies[row], frames.times[row] // SPELL].append(row)
    spells = [_spell(frames.joints[part].astype(np.float64)) for part in rows.values()]
    spells = [spell for spell in spells if np.isfinite(spell.axis).all() and spell.stature > 0]
    walking = [spell for spell in spells if np.linalg.norm(spell.travel) > 0.25]
    spells = walking if len(walking) >= _MIN_WALKING_SPELLS else spells
    if not spells:
        raise GatewatchError("nobody's hips and shoulders were seen, so the floor cannot be found")
    axes = np.array([spell.axis for spell in spells])
    typical = axes[np.linalg.norm(axes - np.median(axes, axis=0), axis=1).argmin()]
    return [spell for spell in spells if spell.axis @ typical > _UPRIGHT]


def _spell(joints: Floats) -> _Spell:
    pelvis, neck = joints[:, Joint.PELVIS], joints[:, Joint.NECK]
    whole = seen_median(neck - joints[:, ANKLES].mean(axis=1))
    half = max(len(joints) // 2, 1)
    travel = pelvis[-half:].mean(axis=0) - pelvis[:half].mean(axis=0)
    axis = _unit(whole if np.isfinite(whole).all() else seen_median(neck - pelvis))
    return _Spell(joints, stature(joints), axis, travel)


def _fit_plane(spells: list[_Spell], rotation: Floats) -> tuple[float, float, float]:
    """The floor as z = ax + by + c in nearly level axes, by least squares that discounts outliers.

    Feet lie on it, hips travel parallel to it, and bodies stand square to it. The last matters where
    everyone walks one line or stands in one place.
    """
    equations: list[Floats] = []  # The factors of a, b and c, then the right-hand side, each over its noise.
    for spell in spells:
        joints, (lean_x, lean_y, _) = spell.joints @ rotation.T, rotation @ spell.axis
        ankles = joints[:, ANKLES]
        feet = np.where(ankles[:, :1, 2] < ankles[:, 1:, 2], ankles[:, 0], ankles[:, 1])
        feet = feet[np.isfinite(ankles).all(axis=(1, 2))]
        if len(feet) >= len(joints) / 2:
            # The lower half: for the rest a heel is lifting, or a runner is in the air.
            x, y, z = np.median(feet[feet[:, 2] <= np.median(feet[:, 2])], axis=0)
            equations.append(np.array([x, y, 1, z - ANKLE_HEIGHT * spell.stature]) / _FEET_NOISE)
        else:
            x, y, z = np.median(joints[:, Joint.PELVIS], axis=0)
            equations.append(np.array([x, y, 1, z - HIP_HEIGHT * spell.stature]) / _HIPS_NOISE)
        x, y, z = rotation @ spell.travel
        equations.append(np.array([x, y, 0, z]) / _PATH_NOISE)
        across = _unit(seen_median(joints[:, SHOULDERS[0], :2] - joints[:, SHOULDERS[1], :2]))
        x, y = across if np.isfinite(across).all() else (1, 0)
        equations.append(np.array([x, y, 0, -lean_x * x - lean_y * y]) / _SIDEWAYS_NOISE)
        equations.append(np.array([-y, x, 0, lean_x * y - lean_y * x]) / _FORWARD_NOISE)
    factors, sides = np.array(equations)[:, :3], np.array(equations)[:, 3]
    weights = np.ones(len(sides))
    for _ in range(20):
        plane = np.linalg.lstsq(factors * weights[:, None], sides * weights)[0]
        weights = 1 / np.hypot(1, (factors @ plane - sides) / 1.5)
    return plane[0], plane[1], plane[2]


def _level_axes(up: Floats, spells: list[_Spell]) -> Floats:
    """A rotation whose rows are right, away from the camera, and `up`."""
    towards = np.mean([spell.joints[0, Joint.PELVIS] for spell in spells], axis=0)
    right = np.cross(towards, up)
    if np.linalg.norm(right) < 0.01:
        right = np.cross(np.eye(3)[np.abs(up).argmin()], up)
    right = _unit(right)
    return np.array([right, np.cross(up, right), up])


def _unit(vector: Floats) -> Floats:
    length = np.linalg.norm(vector)
    return vector / length if length > 0 else np.full_like(vector, np.nan)
