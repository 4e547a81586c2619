"""Real movement from the CMU motion capture database, warped to other bodies and put through a gate.

No take had a gate in it. A line is drawn across a take where its measured heights show a jump, a sneak or an
upright walk, and anything in between is left out. The labels are thus model-labelled and rule-checked.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from gatewatch.errors import InputError
from gatewatch.events import Behaviour
from gatewatch.skeleton import ANKLES, KNEES, Floats, Joint, bone_lengths, seen_median, stature
from gatewatch_training.simulator.body import Build, mirror, refit, rotate
from gatewatch_training.simulator.choreography import Motion
from gatewatch_training.simulator.styles import headroom

_UPPER = [Joint.PELVIS, Joint.NECK, Joint.HEAD]
_UNCLEAR_KINDS = {"floor", "stumble", "walk_up_and_over"}


class Take(NamedTuple):
    performer: str
    kind: str
    fps: float
    joints: Floats
    moments: list[int]
    """The frames at which a gate could stand."""


class Mocap:
    """The takes of some performers, by what they can stand for."""

    def __init__(self, folder: Path, validation: bool) -> None:
        try:
            with (folder / "index.csv").open(encoding="utf-8", newline="") as file:
                index = list(csv.DictReader(file))
            archive = np.load(folder / "takes.npz")
        except OSError as error:
            raise InputError(error.filename, error.strerror or "unreadable") from error
        self._takes: dict[Behaviour, dict[str, list[Take]]] = defaultdict(lambda: defaultdict(list))
        for row in index:
            if _held_out(row["performer"]) == validation and row["kind"] not in _UNCLEAR_KINDS:
                joints, fps = (archive[row["take"]] / 1000).astype(np.float32), float(row["fps"])
                for behaviour, moments in _moments(joints, fps, row["proposed_class"], row["kind"]):
                    take = Take(row["performer"], row["kind"], fps, joints, moments)
                    self._takes[behaviour][take.kind].append(take)

    def perform(
        self, behaviour: Behaviour, rng: Generator, build: Build, barrier: float
    ) -> tuple[str, Motion] | None:
        """A performer and their warped take, or None if this try is not `behaviour` at this barrier."""
        kinds = list(self._takes[behaviour].values())
        # The square root lets the rare kinds be seen without drowning the plain walks.
        weights = np.sqrt([len(takes) for takes in kinds])
        takes = kinds[rng.choice(len(kinds), p=weights / weights.sum())]
        take = takes[rng.integers(len(takes))]
        motion = _through_gate(take, take.moments[rng.integers(len(take.moments))], rng, build)
        if behaviour == "jump_over":
            _heighten(motion, max(barrier + rng.uniform(-0.4, 0.1), 0.5), rng)
        elif behaviour == "sneak_under":
            motion.joints[..., 2] *= rng.uniform(0.85, 1)
        return (take.performer, motion) if _shows(behaviour, motion, barrier, build) else None


def _held_out(performer: str) -> bool:
    # Subjects 107 and 108 run the same obstacle course and may be one person, so they go together.
    number = int(performer.rpartition("_")[2])
    return number in (107, 108) or number % 7 == 5


def _moments(joints: Floats, fps: float, proposed: str, kind: str) -> Iterator[tuple[Behaviour, list[int]]]:
    half, frames = round(fps * 0.7), np.arange(len(joints))
    place = joints[:, Joint.PELVIS, :2]
    travel = place[(frames + half).clip(max=len(joints) - 1)] - place[(frames - half).clip(0)]
    moving = (np.linalg.norm(travel, axis=1) > 0.45) & (frames > half / 2) & (frames < len(joints) - half / 2)
    feet, pelvis = joints[:, ANKLES, 2].min(axis=1), joints[:, Joint.PELVIS, 2]
    top, highest_feet = joints[:, _UPPER, 2].max(axis=1), maximum_filter1d(feet, 2 * half + 1)
    on_floor = minimum_filter1d(feet, 2 * half + 1) < 0.2
    found: dict[Behaviour, Floats] = {}
    if proposed == "over" or kind == "jump_or_hop":
        found["jump_over"] = (feet == highest_feet) & (feet > 0.33) & (pelvis > 0.93) & on_floor
    if proposed == "under":
        found["sneak_under"] = (top < 1.15) & (top < minimum_filter1d(top, 2 * half + 1) + 0.12) & on_floor
    if proposed in ("normal", "hard_negative") or kind == "step_over":
        found["normal"] = (highest_feet < 0.36) & (top > 1.0)
    for behaviour, fitting in found.items():
        if moments := np.flatnonzero(fitting & moving).tolist():
            yield behaviour, moments


def _through_gate(take: Take, moment: int, rng: Generator, build: Build) -> Motion:
    """The take on another body, at another pace, travelling towards +y through the origin at `moment`."""
    first, half = max(moment - round(2.6 * take.fps), 0), round(0.5 * take.fps)
    joints = take.joints[first : moment + round(1.5 * take.fps)]
    moment -= first
    joints = joints * (build.stature / stature(joints))
    own = seen_median(bone_lengths(joints))
    fitted = refit(joints, Build(build.stature, own + rng.random() * (build.bones - own)))
    fitted[..., 2] += (joints[..., 2].min(axis=1) - fitted[..., 2].min(axis=1))[:, None]
    pelvis = fitted[:, Joint.PELVIS]
    heading = pelvis[min(moment + half, len(pelvis) - 1)] - pelvis[max(moment - half, 0)]
    fitted[..., :2] -= pelvis[moment, :2].copy()
    rotate(fitted, np.arctan2(heading[0], heading[1]), 0, 1)
    fitted[..., 1] += rng.uniform(-0.15, 0.15)
    times = (np.arange(len(fitted)) - moment) / take.fps
    return Motion(times, mirror(fitted) if rng.random() < 0.5 else fitted)


def _heighten(motion: Motion, clearance: float, rng: Generator) -> None:
    """Lift a jump until both ankles pass `clearance`: part by jumping higher, part by tucking the legs."""
    joints = motion.joints
    needed = max(clearance - joints[np.abs(motion.times).argmin(), ANKLES, 2].min(), 0)
    arc = needed * (1 - (motion.times / rng.uniform(0.25, 0.4)) ** 2).clip(0)[:, None]
    tuck = min(rng.uniform(0, 0.7), 0.25 / (needed + 1e-6))
    joints[..., 2] += (1 - tuck) * arc
    joints[:, ANKLES, 2] += tuck * arc
    joints[:, KNEES, 2] += 0.6 * tuck * arc


def _shows(behaviour: Behaviour, motion: Motion, barrier: float, build: Build) -> bool:
    along = motion.joints[:, Joint.PELVIS, 1]
    if along.min() > -0.3 or along.max() < 0.25 or abs(motion.crossing()) > 0.6:
        return False
    upper = motion.joints[np.abs(along).argmin(), _UPPER, 2].max()
    if behaviour == "sneak_under":
        return bool(min(upper - barrier, -headroom(motion, barrier)) < 0.05 and upper < 0.68 * build.stature)
    return behaviour == "jump_over" or bool(upper > min(barrier + 0.2, 0.75 * build.stature))
