"""What a body tracker does to a true movement."""

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from gatewatch.skeleton import ANKLES, ELBOWS, HIPS, KNEES, WRISTS, Floats, Joint
from gatewatch_training.simulator.body import swap_sides

_LEGS = [*KNEES, *ANKLES]
_SHAKINESS = np.ones(len(Joint))
_SHAKINESS[[*ELBOWS, *KNEES]], _SHAKINESS[[*WRISTS, *ANKLES]] = 1.5, 2.2


def mistrack(times: Floats, joints: Floats, rng: Generator, level: float) -> Floats:
    """One person in the gate's frame, as tracked: `level` 0 is flawless, 1 a poor installation.

    Frames in which the tracker lost the body are all NaN.
    """
    if level == 0 or len(times) < 2:
        return joints.copy()
    seen = joints + _jitter(joints.shape, rng, level * rng.uniform(0.004, 0.022))
    middle = times[np.abs(joints[:, Joint.PELVIS, 1]).argmin()]

    def spell(shortest: float, longest: float, spread: float = 0.8) -> slice:
        centre, half = middle + rng.uniform(-spread, spread), rng.uniform(shortest, longest) / 2
        return slice(*np.searchsorted(times, [centre - half, centre + half]))

    if rng.random() < 0.35 * level:
        _guess_legs(seen[spell(0.15, 2.0)], rng)
    if rng.random() < 0.1 * level:
        swapped = spell(0.1, 1.0)
        seen[swapped] = swap_sides(seen[swapped])
    if rng.random() < 0.3 * level:
        spikes = rng.random(seen.shape[:2]) < 0.012 * _SHAKINESS
        seen[spikes] += rng.normal(0, 0.09, (spikes.sum(), 3))
    if rng.random() < 0.08 * level:
        _misfit(seen[spell(0.03, 0.2)], rng)
    if rng.random() < 0.35 * level:
        _hide_legs(seen[spell(0.3, 4.0)], rng)
    if rng.random() < 0.15 * level:
        side = rng.integers(2)
        seen[spell(0.3, 3.0), [ELBOWS[side], WRISTS[side]]] = np.nan
    if rng.random() < 0.08 * level:
        seen[rng.random(seen.shape[:2]) < rng.uniform(0.02, 0.2)] = np.nan
    if rng.random() < 0.25 * level:
        seen[spell(0.1, 0.6, spread=1.2)] = np.nan
    return seen.astype(np.float32)


def _jitter(shape: tuple[int, ...], rng: Generator, metres: float) -> Floats:
    """Part flicker, part slow wander, and worst at the hands and feet."""
    noise = rng.standard_normal((2, *shape))
    jitter: Floats = (
        metres * _SHAKINESS[:, None] * (0.7 * noise[0] + lfilter([0.35], [1, -0.9], noise[1], axis=0))
    )
    return jitter


def _misfit(joints: Floats, rng: Generator) -> None:
    """For a moment the skeleton shrinks towards the head or the floor, as when someone steps in front."""
    joints[..., 2] += (rng.choice([0, 1.6]) - joints[..., 2]) * rng.uniform(0.1, 0.45)


def _hide_legs(joints: Floats, rng: Generator) -> None:
    """Behind a cabinet: whatever is below its top, or one leg, or both."""
    if rng.random() < 0.4:
        legs = joints[:, _LEGS]
        legs[(legs[..., 2] < rng.uniform(0.4, 0.9)) & (np.abs(legs[..., 1]) < rng.uniform(0.4, 0.9))] = np.nan
        joints[:, _LEGS] = legs
    else:
        joints[:, (_LEGS, _LEGS, ANKLES, _LEGS[0::2], _LEGS[1::2])[rng.integers(5)]] = np.nan


def _guess_legs(joints: Floats, rng: Generator) -> None:
    """Trackers put unseen legs somewhere anyway: hanging down, folded up onto the cabinet, or flailing."""
    if not len(joints):
        return
    hips, legs = joints[:, HIPS * 2], joints[:, _LEGS]
    reach = np.array([0.5, 0.5, 1, 1])[:, None]
    match rng.integers(5):
        case 0:
            guess = hips + reach * np.array([0, 0, -0.8]) + rng.normal(0, 0.05, (4, 3))
        case 1:
            guess = hips + (legs[0] - hips[0])
        case 2:
            guess = legs + reach * np.array([0, rng.normal(0, 0.2), rng.uniform(0.15, 0.8)])
        case 3:
            guess = legs + reach * rng.normal(0, 0.25, (4, 3))
        case _:
            guess = legs + rng.normal(0, rng.uniform(0.05, 0.25), legs.shape)
    wrong = np.array(([0, 1, 2, 3], [0, 1, 2, 3], [2, 3], [0, 2], [1, 3])[rng.integers(5)])
    joints[:, np.array(_LEGS)[wrong]] = guess[:, wrong]
