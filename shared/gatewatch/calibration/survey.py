"""One camera's calibration, from a recording of people walking through its gates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from gatewatch.calibration import lanes as plan
from gatewatch.calibration.floor import find_floor, looks_mirrored
from gatewatch.calibration.lanes import Lane, Places
from gatewatch.errors import GatewatchError
from gatewatch.frames import Frames
from gatewatch.skeleton import Floats

MAX_ROWS = 60_000
"""Half an hour of one person in view. More would add nothing but time."""
CABINET_WIDTH = 0.2
USUAL_WIDTH = 0.8


@dataclass(frozen=True, slots=True)
class Survey:
    """In a station frame whose origin is the middle of the gate line, with +y towards the paid side."""

    to_station: Floats
    lanes: list[Lane]
    """From left to right, as someone entering sees them."""
    paths: list[Places]
    marks: list[complex]
    """Where a hand was raised."""
    barrier_known: bool = False
    """Whether the barriers' place along the lanes is more than a guess."""
    looks_mirrored: bool = False
    """If the axes are left-handed, so is the plan, and the gates are numbered from the wrong end."""

    @property
    def camera_place(self) -> complex:
        return complex(*self.to_station[:2, 3])

    def widths(self) -> list[float]:
        """The room between neighbours' middles, less a cabinet. A far neighbour says nothing."""
        gaps = np.diff([lane.centre.real for lane in self.lanes])
        near = ([gap for gap in gaps[max(i - 1, 0) : i + 1] if gap < 1.5] for i in range(len(self.lanes)))
        widths = (np.mean(own) - CABINET_WIDTH if own else USUAL_WIDTH for own in near)
        return [max(round(float(width) * 20) / 20, 0.5) for width in widths]

    def moved(self, turn: complex, shift: complex) -> "Survey":
        """The same, with each place at `place * turn + shift`."""
        lanes = [replace(lane, centre=lane.centre * turn + shift) for lane in self.lanes]
        paths = [path * turn + shift for path in self.paths]
        matrix = np.array(
            [[turn.real, -turn.imag, 0, shift.real], [turn.imag, turn.real, 0, shift.imag], [0, 0, 1, 0]]
        )
        to_station = matrix @ np.vstack([self.to_station, [0, 0, 0, 1]])
        marks = [mark * turn + shift for mark in self.marks]
        return replace(self, to_station=to_station, lanes=lanes, paths=paths, marks=marks)

    def reversed(self) -> "Survey":
        """With the paid side on the other side."""
        lanes = [replace(lane, inbound=lane.outbound, outbound=lane.inbound) for lane in self.lanes[::-1]]
        return replace(self, lanes=lanes).moved(-1, 0)


def survey(runs: Iterable[Frames], *, reverse: bool = False, barrier_distance: float | None = None) -> Survey:
    """`runs` are in the camera's own axes. Most people are taken to walk in, or out if `reverse`.

    `barrier_distance` is metres along the lanes from the camera to the barriers. Without it or a raised hand,
    the barriers are put where the paths bunch most tightly.
    """
    frames = _first_rows(runs)
    floor = find_floor(frames)
    tracks = plan.follow(frames.transformed(floor))
    hands = [place for track in tracks for place in plan.raised_hands(track)]
    paths = [plan.path_of(track) for track in tracks if track.moved]
    found = Survey(floor, [], paths, hands, looks_mirrored=looks_mirrored(frames))
    found = found.moved(1j / plan.find_direction(found.paths), 0)
    found = found.moved(plan.straighten(found.paths, _barrier_line(found)), 0)

    line, marks = _barrier_line(found), plan.marks_on_paths(found.paths, found.marks)
    if barrier_distance is not None:
        line, marks = float(np.copysign(barrier_distance, line)), []
    lanes = plan.find_lanes(found.paths, line, marks)
    middle = complex((lanes[0].centre.real + lanes[-1].centre.real) / 2, line)
    known = bool(marks) or barrier_distance is not None
    found = replace(found, lanes=lanes, marks=marks, barrier_known=known).moved(1, -middle)
    return found.reversed() if reverse else found


def _barrier_line(found: Survey) -> float:
    marks = plan.marks_on_paths(found.paths, found.marks)
    return float(np.median(np.imag(marks))) if marks else plan.narrowest(found.paths)


def _first_rows(runs: Iterable[Frames]) -> Frames:
    kept, rows = [], 0
    for run in filter(len, runs):
        kept.append(run.core())
        rows += len(run)
        if rows >= MAX_ROWS:
            break
    if not kept:
        raise GatewatchError("nobody is in the recording")
    return Frames.join(kept)
