"""What a recording holds."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any

import numpy as np

from gatewatch.calibration.floor import looks_mirrored
from gatewatch.errors import InputError
from gatewatch.frames import Frames
from gatewatch.readers import Findings, read_recording
from gatewatch.settings.reading import ReadingSettings
from gatewatch.skeleton import (
    ANKLES,
    BONE_SHARES,
    BONES,
    CORE_JOINTS,
    KNEES,
    Floats,
    Joint,
    bone_lengths,
    seen_median,
    stature,
)

SAMPLE_ROWS = 6000
_GUESSES = {"rate": (30, "30 frames a second"), "date_order": ("month_first", "The date")}
GAP = 2.5
"""Frame intervals for which a body must vanish, and come back under its id, to count as a gap."""
_STANDING = np.array([(end in (Joint.NECK, Joint.HEAD)) + (end in KNEES + ANKLES) / 2 for _, end in BONES])
_FORGET_AFTER = 5.0  # Seconds. An id that comes back later is taken for another visit.


@dataclass(frozen=True, slots=True)
class Summary:
    format: str
    frames: int
    bodies: int
    """Distinct ids. One person may have had several."""
    seconds: float
    median_stature: float | None
    """Metres, from bone lengths."""
    rate: float | None
    gaps: int
    longest_gap: float
    unseen_joints: float
    """The share of core joints."""
    joints: int
    units: str
    start: float
    notes: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def inspect(
    path: str | PathLike[str],
    settings: ReadingSettings | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> tuple[Summary, Frames]:
    """The summary of a whole recording, and its first frames to draw. Raises InputError."""
    settings, notes = settings or ReadingSettings(), list[str]()
    while True:
        try:
            return _inspect(path, settings, on_progress, Findings(notes=list(notes)))
        except InputError as error:
            # A guess does no harm here, as it would where alerts hang on it.
            left_open = (name for name in _GUESSES if f"reading.{name}" in error.cause)
            if not (name := next(left_open, None)) or getattr(settings, name):
                raise
            value, said = _GUESSES[name]
            notes.append(f"{said} is only a guess: {error.cause}.")
            settings = settings.model_copy(update={name: value})


def _inspect(
    path: str | PathLike[str],
    settings: ReadingSettings,
    on_progress: Callable[[float], None] | None,
    findings: Findings,
) -> tuple[Summary, Frames]:
    tally, first = _Tally(), list[Frames]()
    for run in read_recording(path, settings, on_progress, findings):
        tally.add(run)
        if not first or (len(run) and sum(map(len, first)) < SAMPLE_ROWS):
            first.append(run.core())
    sample = Frames.join(first)
    start = tally.start if findings.start is None else findings.start
    step = _median(tally.steps)
    gaps = [(absence, count) for absence, count in tally.steps.items() if step and absence > GAP * step]
    usual = {absence: count for absence, count in tally.steps.items() if step and 0.6 < absence / step < 1.4}
    summary = Summary(
        format=findings.format,
        frames=tally.frames + findings.empty_frames,
        bodies=len(tally.last_seen),
        seconds=round(tally.until - start, 3),
        median_stature=_median(tally.statures),
        rate=round(1 / float(np.average(list(usual), weights=list(usual.values()))), 1) if usual else None,
        gaps=sum(count for _, count in gaps),
        longest_gap=max(gaps, default=(0.0, 0))[0],
        unseen_joints=round(int(tally.unseen.sum()) / max(tally.rows * len(CORE_JOINTS), 1), 4),
        joints=tally.joints,
        units=findings.units,
        start=round(start, 3),
        notes=(*findings.notes, *_remarks(tally, findings, sample)),
    )
    return summary, sample


class _Tally:
    def __init__(self) -> None:
        self.frames = self.rows = self.joints = 0
        self.unseen = np.zeros(len(CORE_JOINTS), int)
        self.start = self.until = math.nan
        self.last_seen: dict[str, float] = {}
        self.steps = Counter[float]()
        """How often a body was next seen after so many seconds."""
        self.statures = Counter[float]()

    def add(self, run: Frames) -> None:
        if math.isnan(self.start):
            self.start = float(run.times[0]) if len(run) else run.until
        self.until, self.joints = run.until, len(run.joint_names)
        self.frames += len(np.unique(run.times))
        self.rows += len(run)
        self.unseen += np.isnan(run.core().joints[..., 0]).sum(axis=0)
        bodies, codes = np.unique(np.array(run.bodies, object), return_inverse=True)
        order = np.argsort(codes, kind="stable")
        for body, rows in zip(
            bodies, np.split(order, np.flatnonzero(np.diff(codes[order])) + 1), strict=False
        ):
            steps = np.diff(run.times[rows], prepend=self.last_seen.get(body, -math.inf)).round(4)
            self.steps.update(steps[(steps > 0) & (steps < _FORGET_AFTER)].tolist())
            self.last_seen[body] = run.times[rows[-1]]
            if math.isfinite(height := _standing_height(run.joints[rows])):
                self.statures[round(height, 2)] += len(rows)


def _standing_height(joints: Floats) -> float:
    """From ankle to head, a sum that does not depend on where a tracker puts the hips or the neck."""
    height = float(seen_median(bone_lengths(joints)) @ _STANDING / (BONE_SHARES @ _STANDING))
    return height if math.isfinite(height) else stature(joints)


def _remarks(tally: _Tally, findings: Findings, sample: Frames) -> Iterator[str]:
    if not tally.rows:
        yield "Nobody is in it."
        return
    if never := [name for name, count in zip(CORE_JOINTS, tally.unseen, strict=True) if count == tally.rows]:
        yield f"Never seen, or under a name that is not known: {', '.join(never)}."
    if findings.repeats:
        yield f"{findings.repeats:,} rows show a body again at the same time, and are left out."
    if looks_mirrored(sample):
        yield "People's left and right are swapped, as in left-handed axes; see reading.mirrored."


def _median(counts: Counter[float]) -> float | None:
    values = sorted(counts)
    totals = np.cumsum([counts[value] for value in values])
    return values[np.searchsorted(totals, totals[-1] / 2)] if values else None
