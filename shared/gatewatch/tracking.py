"""Turns a body tracker's unreliable ids into one track a person.

The logic runs on plain floats, a row at a time: with a handful of bodies in a frame that is far faster than
array calls, and it cannot depend on how the frames were cut into runs.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np

from gatewatch.errors import GatewatchError
from gatewatch.frames import Frames
from gatewatch.skeleton import HIPS, SHOULDERS, Floats, Joint

MAX_GAP = 1.2
"""Seconds for which a lost person may still come back."""
MAX_BODIES = 64
"""In one frame. Trackers report a dozen at most."""

_PACE_SPAN = 0.3  # Seconds over which velocity is measured: enough to average out jitter.
_SAME_PLACE = 0.12  # Two skeletons nearer than this are one person, reported twice.
_FIXTURE_REACH, _FIXTURE_AGE = 0.25, 2.0
_TRUNK = np.array([[Joint.PELVIS, *HIPS], [Joint.NECK, *SHOULDERS]])

Point = tuple[float, float]


class Row(NamedTuple):
    """One body in one frame."""

    time: float
    body: str
    x: float
    y: float
    z: float
    trunk: float
    """From hips to shoulders, in metres; NaN unless both were seen."""
    joints: Floats


@dataclass(slots=True, eq=False)
class Track:
    rows: list[Row]
    born: float
    origin: Point
    moved: bool = False

    def extend(self, row: Row) -> None:
        self.rows.append(row)
        self.moved = self.moved or math.dist(self.origin, (row.x, row.y)) > _FIXTURE_REACH

    @property
    def is_fixture(self) -> bool:
        """A poster or a piece of furniture: it never walked to where it is."""
        return not self.moved and self.rows[-1].time - self.born > _FIXTURE_AGE

    def since(self, time: float) -> list[Row]:
        return self.rows[bisect_left(self.rows, time, key=attrgetter("time")) :]

    def velocity(self) -> Point | None:
        last = self.rows[-1]
        first = self.since(last.time - _PACE_SPAN)[0]
        span = last.time - first.time
        return ((last.x - first.x) / span, (last.y - first.y) / span) if span > 0.05 else None

    def mismatch(self, row: Row) -> float:
        """How unlike this person's next step `row` is. Below 1 it is believable."""
        last = self.rows[-1]
        gap, dx, dy = row.time - last.time, row.x - last.x, row.y - last.y
        if (velocity := self.velocity()) is None:
            return math.hypot(dx, dy) / (0.3 + 4 * min(gap, 0.6))
        ax, ay = velocity[0] * gap, velocity[1] * gap
        ahead = math.hypot(ax, ay)
        # They may have slowed down while unseen, so anywhere on the way to the prediction will do.
        share = min(max((dx * ax + dy * ay) / (ahead * ahead + 1e-9), 0.3), 1.2)
        miss = math.hypot(dx - share * ax, dy - share * ay) + 0.2 * abs(1 - share) * ahead
        resized = abs(row.trunk - last.trunk)
        return miss / (0.3 + 0.35 * gap + 0.2 * ahead) + (3 * (resized - 0.08) if resized > 0.08 else 0)

    def saved(self) -> list[Any]:
        joints = np.array([row.joints for row in self.rows], "<f4").tobytes()
        return [[row[:-1] for row in self.rows], joints, self.born, self.origin, self.moved]

    @classmethod
    def restored(cls, saved: list[Any]) -> Self:
        rows, joints, born, origin, moved = saved
        poses = np.frombuffer(joints, "<f4").reshape(len(rows), -1, 3)
        return cls(
            [Row._make((*row, pose)) for row, pose in zip(rows, poses, strict=True)], born, origin, moved
        )


@dataclass(slots=True)
class Tracker:
    tracks: list[Track] = field(default_factory=list)

    def step(self, rows: list[Row]) -> list[Track]:
        """Take one frame's rows, and return the tracks that they extended."""
        time = rows[0].time
        free = [track for track in self.tracks if time - track.rows[-1].time <= MAX_GAP]
        extended, doubtful = [], []
        for row in rows:
            for track in free:
                last = track.rows[-1]
                if last.body == row.body and math.hypot(row.x - last.x, row.y - last.y) < 0.2:
                    free.remove(track)
                    track.extend(row)
                    extended.append(track)
                    break
            else:
                doubtful.append(row)
        if doubtful:
            self._place(doubtful, free, extended)
        return extended

    def _place(self, rows: list[Row], free: list[Track], extended: list[Track]) -> None:
        """Give rows with a new id, or far from their id's last place, to the tracks that fit them best."""
        pairs = [
            # A kept id is good evidence but no proof: trackers swap and reuse ids.
            (track.mismatch(row) * (0.4 if track.rows[-1].body == row.body else 1), i, j)
            for i, row in enumerate(rows)
            for j, track in enumerate(free)
            if not track.is_fixture
        ]
        waiting = dict(enumerate(rows))
        for mismatch, i, j in sorted(pairs):
            if mismatch < 1 and i in waiting and free[j] not in extended:
                free[j].extend(waiting.pop(i))
                extended.append(free[j])
        for row in waiting.values():
            if all(math.dist(row[2:5], track.rows[-1][2:5]) > _SAME_PLACE for track in extended):
                self.tracks.append(Track([row], row.time, (row.x, row.y)))
                extended.append(self.tracks[-1])

    def forget(self, before: float) -> None:
        for track in self.tracks:
            track.rows = track.since(before)
        self.tracks = [track for track in self.tracks if track.rows]


def rows_by_frame(frames: Frames) -> Iterator[list[Row]]:
    """Each frame's bodies, placed at their hips, or at their shoulders while the hips are hidden."""
    if not len(frames):
        return
    trunk = frames.joints[:, _TRUNK]
    seen = np.isfinite(trunk)
    with np.errstate(invalid="ignore", over="ignore"):
        centres = np.where(seen, trunk, 0).sum(axis=2) / seen.sum(axis=2)
        hips, shoulders = centres[:, 0], centres[:, 1]
        lengths = np.sqrt(np.square(shoulders - hips).sum(axis=1))
    x, y, z = np.where(np.isnan(hips), shoulders, hips).T.tolist()
    columns = zip(frames.times.tolist(), frames.bodies, x, y, z, lengths.tolist(), frames.joints, strict=True)
    placed = (row for row in map(Row._make, columns) if math.isfinite(row.x + row.y))
    for time, group in groupby(placed, key=attrgetter("time")):
        rows = list(group)
        if len(rows) > MAX_BODIES:
            raise GatewatchError(f"the frame at {time:g} s has {len(rows)} bodies; the limit is {MAX_BODIES}")
        yield rows
