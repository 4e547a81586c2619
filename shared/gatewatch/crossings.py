"""Decides when a track has really gone through a gate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gatewatch.site import Gate
from gatewatch.skeleton import Floats
from gatewatch.tracking import Row, Track

CLEAR = 0.25
"""Metres from the barrier at which someone is surely on one side of it."""
CABINET_MARGIN = 0.15
"""A vault may pass over the cabinet beside the lane."""

_TRAVEL = 2 * CLEAR + 0.1  # Needed of someone first seen close to the barrier.


class Lane(NamedTuple):
    """A gate's geometry as plain floats."""

    x: float
    y: float
    entry_x: float
    entry_y: float
    reach: float

    @classmethod
    def of(cls, gate: Gate) -> "Lane":
        return cls(*gate.centre, *gate.entry, gate.width / 2 + CABINET_MARGIN)

    def along(self, x: float, y: float) -> float:
        """Metres past the barrier, towards the paid side."""
        return (x - self.x) * self.entry_x + (y - self.y) * self.entry_y

    def aside(self, x: float, y: float) -> float:
        return abs((x - self.x) * self.entry_y - (y - self.y) * self.entry_x)

    def to_gate_frame(self, joints: Floats, sign: int) -> Floats:
        """Station coordinates turned so that the person travels towards +y through the origin."""
        ex, ey = sign * self.entry_x, sign * self.entry_y
        turn = np.array([[ey, ex, 0], [-ex, ey, 0], [0, 0, 1]])
        moved: Floats = ((joints - (self.x, self.y, 0)) @ turn).astype(np.float32)
        return moved


class Crossing(NamedTuple):
    time: float
    lane: int
    sign: int
    """+1 towards the paid side."""


@dataclass(slots=True)
class Progress:
    """How far one track has got at each lane. Hysteresis keeps swaying on the line from counting."""

    came_from: list[float]
    """For each lane, a place along it that was clear of the barrier, or else the furthest one seen."""
    unconfirmed: dict[int, Crossing] = field(default_factory=dict)
    """Over the line, but not yet clear of it."""

    @classmethod
    def starting(cls, lanes: Sequence[Lane], row: Row) -> "Progress":
        return cls([lane.along(row.x, row.y) for lane in lanes])

    def step(self, lanes: Sequence[Lane], before: Row, row: Row) -> Crossing | None:
        """The crossing that this step confirms, if any."""
        confirmed = None
        for index, lane in enumerate(lanes):
            along, start = lane.along(row.x, row.y), self.came_from[index]
            if (along > 0) == (start > 0):
                if self.unconfirmed:
                    self.unconfirmed.pop(index, None)
                if -CLEAR < start < CLEAR and abs(along) > abs(start):
                    self.came_from[index] = along
                continue
            if (lane.along(before.x, before.y) > 0) != (along > 0):
                self._note_crossing(lanes, index, before, row)
            if abs(along) >= CLEAR and (abs(start) >= CLEAR or abs(along - start) >= _TRAVEL):
                self.came_from[index] = along
                confirmed = self.unconfirmed.pop(index, confirmed)
        return confirmed

    def _note_crossing(self, lanes: Sequence[Lane], index: int, before: Row, row: Row) -> None:
        lane = lanes[index]
        start, end = lane.along(before.x, before.y), lane.along(row.x, row.y)
        share = start / (start - end)
        x, y = before.x + share * (row.x - before.x), before.y + share * (row.y - before.y)
        nearest = min(
            lanes, key=lambda other: max(other.aside(x, y) - other.reach, abs(other.along(x, y)) - 1)
        )
        if nearest is lane and lane.aside(x, y) <= lane.reach:
            time = before.time + share * (row.time - before.time)
            self.unconfirmed[index] = Crossing(time, index, 1 if end > 0 else -1)

    def when_lost(self, lanes: Sequence[Lane], track: Track) -> Crossing | None:
        """The crossing of someone last seen just past the line and still going."""
        last, (vx, vy) = track.rows[-1], track.velocity() or (0.0, 0.0)
        for index, crossing in self.unconfirmed.items():
            lane = lanes[index]
            speed = crossing.sign * (vx * lane.entry_x + vy * lane.entry_y)
            if abs(self.came_from[index]) >= CLEAR and abs(lane.along(last.x, last.y)) > 0.08 and speed > 0.5:
                return crossing
        return None
