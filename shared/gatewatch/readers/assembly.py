"""From rows as a file has them to checked `Frames`: seconds, metres, time order and whole frames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from gatewatch.frames import Frames
from gatewatch.readers.text import TextFile
from gatewatch.readers.times import LATEST, SECONDS, likely_unit, minute_turns
from gatewatch.settings.reading import LengthUnit, ReadingSettings, TimeUnit
from gatewatch.skeleton import BONE_SHARES, Floats, bone_lengths, seen_median

METRES: dict[LengthUnit, float] = {"m": 1, "cm": 0.01, "mm": 0.001, "inch": 0.0254, "foot": 0.3048}
MAX_REACH = 1000.0
"""Metres from the camera."""
MAX_BODIES = 200
"""In one frame."""
SAMPLE_ROWS = 300
SAME_PERSON = 0.25
"""Metres. Two rows of one frame whose joints are this close show one person twice."""
OR_IGNORE_TIMES = "; or set reading.rate to do without its times"
_TWIN = " #"
_UNIT_NAMES = {"m": "metres", "cm": "centimetres", "mm": "millimetres", "inch": "inches", "foot": "feet"}


@dataclass(frozen=True, slots=True)
class Rows:
    """Some of a file's bodies, in the file's own units. A row with no joint seen is a frame with nobody."""

    lines: NDArray[np.int64]
    stamps: NDArray[np.float64] | None
    """The clock's readings or the frames' numbers; None if the file has neither."""
    bodies: list[str]
    joints: Floats


@dataclass(frozen=True, slots=True)
class Source:
    """What a format's reader has made of a file."""

    format: str
    joint_names: tuple[str, ...]
    rows: Iterable[Rows]
    timed: bool
    """Whether the stamps are a clock's readings."""
    time_unit: TimeUnit | None = None
    units: LengthUnit | None = None
    rate: float | None = None
    """The sensor's one rate, for a file without times."""
    strict: bool = False
    """Gatewatch's own format, in which a wild value is a mistake and not a tracker's way to say "unseen"."""


@dataclass(slots=True)
class Findings:
    """What reading has shown of a file, beyond its frames."""

    format: str = ""
    units: LengthUnit = "m"
    empty_frames: int = 0
    repeats: int = 0
    """Rows left out because they show a body again at the same time."""
    start: float | None = None
    """The time of the first frame, with or without anybody in it."""
    notes: list[str] = field(default_factory=list)


class Assembler:
    def __init__(self, file: TextFile, source: Source, settings: ReadingSettings, findings: Findings) -> None:
        self._file, self._source, self._settings, self._findings = file, source, settings, findings
        self._first: float | None = None
        self._last = -np.inf

    def frames(self) -> Iterator[Frames]:
        self._findings.format = self._source.format
        blocks = map(self._occupied, self._stamped())
        sample: list[Rows] = []
        while sum(len(rows.lines) for rows in sample) < SAMPLE_ROWS and (rows := next(blocks, None)):
            sample = [_joined([*sample, rows])]
        if not sample:
            raise self._file.error("it holds no frames")
        self._findings.units = self._units(sample[0])
        tick = self._tick(sample[0])
        self._findings.start = (self._first or 0) * tick

        held = _picked(sample[0], np.zeros(len(sample[0].lines), bool))
        for rows in chain(sample, blocks):
            # The last frame may go on in the next block.
            given = _joined([held, self._in_metres(rows)])
            rows = self._distinct(given)
            self._findings.repeats += len(given.lines) - len(rows.lines)
            open_frame = _stamps(rows) == self._last
            held, whole = _picked(rows, open_frame), _picked(rows, ~open_frame)
            if len(whole.lines):
                yield self._run(whole, tick, _stamps(whole)[-1])
        yield self._run(held, tick, self._last)

    def _run(self, rows: Rows, tick: float, until: float) -> Frames:
        times = _stamps(rows) / (1 / tick)
        if max(abs(self._first or 0), abs(until)) * tick > LATEST:
            wild = rows.lines[np.abs(times) > LATEST]
            cause = "the time is beyond any clock's; correct it or set reading.time_unit"
            raise self._file.error(cause, int(wild[0]) if len(wild) else None)
        return Frames(times, rows.bodies, rows.joints, float(until / (1 / tick)), self._source.joint_names)

    def _stamped(self) -> Iterator[Rows]:
        """Where the file has no stamps, a new frame starts whenever a body comes round again."""
        frame, present = 0, set[str]()
        for rows in self._source.rows:
            if rows.stamps is None:
                numbers = []
                for body in rows.bodies:
                    if body in present:
                        frame, present = frame + 1, set()
                    present.add(body)
                    numbers.append(frame)
                rows = replace(rows, stamps=np.array(numbers, float))
            if len(rows.lines):
                yield rows

    def _occupied(self, rows: Rows) -> Rows:
        """Check the stamps' order, then leave out the rows that show nobody."""
        stamps, what = _stamps(rows), "time" if self._source.timed else "frame number"
        before = np.append(self._last, stamps[:-1])
        wrong = ~((stamps >= before) & (np.abs(stamps) < 1e21))
        if wrong.any():
            row = wrong.argmax()
            cause = f"the {what} is missing or out of range"
            if -1e21 < stamps[row] < before[row]:
                cause = (
                    f"the {what} runs backwards, from {before[row]:.15g} to {stamps[row]:.15g}; "
                    "sort the rows, or split the file where the clock was reset"
                )
                cause += OR_IGNORE_TIMES * (self._source.timed and not self._source.strict)
            raise self._file.error(cause, int(rows.lines[row]))
        if self._source.timed and not self._settings.time_unit and (turned := minute_turns(before, stamps)):
            cause = "the time looks like HHMMSSfff; write it as HH:MM:SS.fff, or set reading.time_unit to ms"
            raise self._file.error(cause + " if it does count milliseconds", int(rows.lines[turned[0]]))
        self._first = float(stamps[0]) if self._first is None else self._first
        self._last = stamps[-1]
        seen = np.logical_or.reduce(~np.isnan(rows.joints[:, :, 0]), axis=1)
        if seen.all():
            return rows
        self._findings.empty_frames += len(np.setdiff1d(stamps[stamps > before], stamps[seen]))
        return _picked(rows, seen)

    def _units(self, sample: Rows) -> LengthUnit:
        stated = self._settings.units or self._source.units
        height = _typical_stature(sample.joints[:SAMPLE_ROWS])
        fitting = next((unit for unit in list(METRES)[:3] if 0.85 < height * METRES[unit] < 2.5), None)
        if np.isnan(height):
            return stated or "m"
        if stated and 0.2 < height * METRES[stated] < 12:
            return stated
        if fitting and not stated:
            return fitting
        cause = f"people are about {height:.4g} units tall"
        if stated:
            cause = f"read as {_UNIT_NAMES[stated]}, people are {height * METRES[stated]:.4g} m tall"
        advice = "set reading.units, if these are 3D positions and not pixels"
        if fitting:
            advice = f"these look like {_UNIT_NAMES[fitting]}, so set reading.units to {fitting}"
        raise self._file.error(f"{cause}; {advice}", int(sample.lines[0]))

    def _tick(self, sample: Rows) -> float:
        """Seconds for each unit of the stamps."""
        source, stamps = self._source, _stamps(sample)
        if not source.timed:
            rate = self._settings.rate or source.rate
            if not rate:
                raise self._file.error("it has no times; set reading.rate to its frames a second")
            if not self._settings.rate:
                self._findings.notes.append(
                    f"It has no times, so the sensor's {rate:g} frames a second is assumed."
                )
            return 1 / rate
        if len(stamps) >= 20 and len(self._distinct(self._in_metres(sample)).lines) < len(stamps) / 4:
            cause = "its times are too coarse to tell frames apart; set reading.rate to its frames a second"
            raise self._file.error(cause, int(sample.lines[0]))
        steps = np.diff(stamps)
        steps = np.sort(steps[steps > 0])
        # Not the median: some recorders stamp each body of a frame a moment after the one before.
        step = float(steps[len(steps) * 3 // 4]) if len(steps) else 0
        stated = self._settings.time_unit or source.time_unit
        if stated and (self._settings.time_unit or len(steps) < 10 or 1e-4 < step * SECONDS[stated] < 4):
            return SECONDS[stated]
        likely = likely_unit(self._first or 0, step)
        if likely and not source.strict:
            return SECONDS[likely]
        cause = f"its time advances by {step:.6g} a frame"
        if likely:
            raise self._file.error(f"{cause}; set reading.time_unit to {likely}", int(sample.lines[0]))
        cause += "; set reading.time_unit, or reading.rate if the column counts frames"
        raise self._file.error(cause, int(sample.lines[0]))

    def _in_metres(self, rows: Rows) -> Rows:
        joints = rows.joints * np.float32(METRES[self._findings.units])
        if self._settings.mirrored:
            joints[..., 0] *= -1
        wild = np.abs(joints) > MAX_REACH
        if wild.any():
            row, joint, _ = np.argwhere(wild)[0]
            if self._source.strict:
                cause = (
                    f"{self._source.joint_names[joint]} is more than {MAX_REACH:g} m away; check the units"
                )
                raise self._file.error(cause, int(rows.lines[row]))
            joints[wild.any(axis=2)] = np.nan
        return replace(rows, joints=joints)

    def _distinct(self, rows: Rows) -> Rows:
        """Each body once a frame: a repeated row goes, and a second person under one id gets a new id."""
        stamps = _stamps(rows)
        keys = list(zip(stamps.tolist(), rows.bodies, strict=True))
        if len(set(keys)) < len(keys):
            kept, bodies = np.ones(len(keys), bool), list(rows.bodies)
            sharing = defaultdict[tuple[float, str], list[int]](list)
            for row, (stamp, body) in enumerate(keys):
                earlier = sharing[stamp, body.partition(_TWIN)[0]]
                if len(earlier) > MAX_BODIES:
                    break
                if earlier and _is_among(rows.joints[row], rows.joints[earlier]):
                    kept[row] = False
                    continue
                if earlier and _TWIN not in body:
                    bodies[row] = f"{body}{_TWIN}{len(earlier) + 1}"
                earlier.append(row)
            rows = _picked(replace(rows, bodies=bodies), kept)
            stamps = _stamps(rows)
        crowded = stamps[MAX_BODIES:] == stamps[:-MAX_BODIES]
        if crowded.any():
            cause = f"one frame holds more than the limit of {MAX_BODIES} bodies"
            raise self._file.error(cause, int(rows.lines[crowded.argmax()]))
        return rows


def _is_among(body: Floats, others: Floats) -> bool:
    apart = seen_median(np.linalg.norm(others - body, axis=2).T)
    return not (apart > SAME_PERSON).all()


def _typical_stature(joints: Floats) -> float:
    """From whichever bones were seen, so that it serves for part of a body too."""
    with np.errstate(all="ignore"):
        heights = bone_lengths(joints.astype(np.float64)) / BONE_SHARES
    heights = heights[heights > 0]
    return float(seen_median(heights)) if len(heights) else np.nan


def _stamps(rows: Rows) -> NDArray[np.float64]:
    assert rows.stamps is not None
    return rows.stamps


def _picked(rows: Rows, kept: NDArray[np.bool_]) -> Rows:
    return Rows(
        rows.lines[kept], _stamps(rows)[kept], list(compress(rows.bodies, kept.tolist())), rows.joints[kept]
    )


def _joined(parts: list[Rows]) -> Rows:
    return Rows(
        np.concatenate([rows.lines for rows in parts]),
        np.concatenate([_stamps(rows) for rows in parts]),
        [body for rows in parts for body in rows.bodies],
        np.concatenate([rows.joints for rows in parts]),
    )
