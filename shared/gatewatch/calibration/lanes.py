"""The lanes, from where people walk, and their barriers, from where the installer raises a hand.

Places on the floor are complex numbers, x + iy, which makes turning the plan one multiplication.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from gatewatch.errors import GatewatchError
from gatewatch.frames import Frames
from gatewatch.skeleton import WRISTS, Floats, Joint
from gatewatch.tracking import MAX_GAP, Track, Tracker, rows_by_frame

Places = NDArray[np.complexfloating]

MIN_WALKS = 3
"""Through one lane, unless a raised hand marks it."""
HOLD = 2.0
"""Seconds for which a hand must stay up."""
MIN_PITCH = 0.55
"""Metres between the middles of the narrowest lanes."""
_MIN_WALK = 1.0
_MAX_WALK = 30.0
_STEP = 0.1
_IN_LANE = 0.35
_SWAY = 0.1  # How far walkers typically stray from the middle of a lane.
_NO_WALKS = "too few people walk through; record a minute or two with at least three walks through each lane"


@dataclass(frozen=True, slots=True)
class Lane:
    centre: complex
    inbound: int
    outbound: int
    marked: bool
    """A raised hand showed where its barrier is."""


def follow(frames: Frames) -> list[Track]:
    """Everyone's whole track through frames that have z up."""
    tracker, tracks = Tracker(), dict[Track, None]()
    for rows in rows_by_frame(frames):
        tracks.update(dict.fromkeys(tracker.step(rows)))
        tracker.tracks = [track for track in tracker.tracks if rows[0].time - track.rows[-1].time <= MAX_GAP]
    return list(tracks)


def path_of(track: Track) -> Places:
    return np.array([complex(row.x, row.y) for row in track.rows])


def raised_hands(track: Track) -> list[complex]:
    """Where this person stood still with one hand above their head."""
    heights = np.array([row.joints[:, 2] for row in track.rows])
    times, path = np.array([row.time for row in track.rows]), path_of(track)
    above = (heights[:, WRISTS] > heights[:, Joint.HEAD, None]).sum(axis=1) == 1
    rows = np.flatnonzero(above & (heights[:, Joint.HEAD] > 1.2))
    spells = np.cumsum(np.diff(times[rows], prepend=-np.inf) > 0.5)
    places = []
    for _, members in groupby(zip(spells, rows, strict=True), key=lambda pair: pair[0]):
        spell = [row for _, row in members]
        place = complex(np.median(path[spell].real), np.median(path[spell].imag))
        still = times[spell][np.abs(path[spell] - place) < 0.15]
        if len(still) and still[-1] - still[0] >= HOLD:
            places.append(place)
    return places


def find_direction(paths: Sequence[Places]) -> complex:
    """The way, of length 1, that most people walk."""
    chords = np.array([path[-1] - path[0] for path in paths])
    chords = chords[(np.abs(chords) > _MIN_WALK) & (np.abs(chords) < _MAX_WALK)]
    if len(chords) < MIN_WALKS:
        raise GatewatchError(_NO_WALKS)
    # Doubled angles make there and back the same. Start at their densest, then settle among its neighbours.
    doubled = (chords / np.abs(chords)) ** 2
    candidates = np.exp(1j * np.radians(np.arange(0, 360, 5)))
    axis = max(candidates, key=lambda axis: np.exp(4 * (doubled / axis).real).sum())
    for _ in range(10):
        axis = (doubled * np.exp(4 * (doubled / axis).real)).sum()
        axis /= abs(axis)
    direction = complex(np.sqrt(axis))
    along = (chords / direction).real / np.abs(chords)
    return direction if (along > 0.7).sum() >= (along < -0.7).sum() else -direction


def straighten(paths: Sequence[Places], line: float) -> complex:
    """The small further turn that lines up the paths between the cabinets, where they cannot fan out."""
    before, after = _crossings(paths, line - 0.5), _crossings(paths, line + 0.5)
    drifts = [after[walk][0] - before[walk][0] for walk in before.keys() & after.keys()]
    return complex(np.exp(1j * np.arctan(np.median(drifts)))) if len(drifts) >= MIN_WALKS else 1


def narrowest(paths: Sequence[Places]) -> float:
    """The y at which paths along y bunch most tightly; the middle of the stretch, if that is long."""
    places = np.concatenate([path[[0, -1]] for path in paths if abs(path[-1] - path[0]) > _MIN_WALK])
    middle = np.median(places.imag.reshape(-1, 2).mean(axis=1))
    lines = middle + np.arange(-3, 3 + _STEP, _STEP)
    bunching = np.zeros(len(lines))
    for index, line in enumerate(lines):
        across = np.array([x for x, _ in _crossings(paths, line).values()])
        bunching[index] = np.sqrt(_density(across, across).sum())
    if not bunching.any():
        raise GatewatchError(_NO_WALKS)
    weights = np.maximum(bunching - 0.85 * bunching.max(), 0)
    return float(np.average(lines, weights=weights))


def find_lanes(paths: Sequence[Places], line: float, marks: Sequence[complex]) -> list[Lane]:
    """From left to right, where paths along y cross `line`."""
    crossings = np.array(list(_crossings(paths, line).values())).reshape(-1, 2)
    across, signs = crossings.T
    density = _density(across, across)
    middles: list[float] = []
    for start in [*across[np.argsort(-density)]]:
        middle = _settle(start, across)
        walks = np.count_nonzero(np.abs(across - middle) < _IN_LANE)
        busiest = max((np.count_nonzero(np.abs(across - other) < _IN_LANE) for other in middles), default=0)
        needed = 1 if _mark_near(middle, marks) is not None else max(MIN_WALKS, busiest / 10)
        if walks >= needed and all(abs(middle - other) >= MIN_PITCH for other in middles):
            middles.append(middle)
    if not middles:
        raise GatewatchError(_NO_WALKS)

    lanes = []
    for middle in sorted(middles):
        mark, ways = _mark_near(middle, marks), signs[np.abs(across - middle) < _IN_LANE]
        # Someone who stands in the middle on purpose is worth a few who walk by.
        x = middle if mark is None else (middle * len(ways) + mark.real * 5) / (len(ways) + 5)
        centre = complex(x, line if mark is None else mark.imag)
        lanes.append(Lane(centre, int((ways > 0).sum()), int((ways < 0).sum()), mark is not None))
    return lanes


def marks_on_paths(paths: Sequence[Places], marks: Sequence[complex]) -> list[complex]:
    """Those that stand in one row where people walk, unlike a poster's or a wave to a friend."""
    walked = [
        mark
        for mark in marks
        if any(abs(x - mark.real) < _IN_LANE for x, _ in _crossings(paths, mark.imag).values())
    ]
    rows = ([other for other in walked if abs(other.imag - mark.imag) < 0.6] for mark in walked)
    return max(rows, key=len, default=[])


def _mark_near(x: float, marks: Sequence[complex]) -> complex | None:
    near = [mark for mark in marks if abs(mark.real - x) < _IN_LANE]
    return complex(np.mean(near)) if near else None


def _settle(x: float, across: Floats) -> float:
    """The middle of the bunch of crossings round `x`."""
    for _ in range(10):
        x = float(across[np.abs(across - x) < _IN_LANE].mean())
    return x


def _density(at: Floats, across: Floats) -> Floats:
    density: Floats = np.exp(-0.5 * ((at[:, None] - across) / _SWAY) ** 2).sum(axis=1)
    return density


def _crossings(paths: Sequence[Places], line: float) -> dict[int, tuple[float, float]]:
    """The x and the sign of each path that goes right through y = `line`, by its place in `paths`."""
    found = {}
    for walk, path in enumerate(paths):
        start, end = path[0].imag - line, path[-1].imag - line
        if start * end < 0 and abs(end - start) > _MIN_WALK:
            near = np.abs(path.imag - line) < 0.3  # Half a stride, over which sway averages out.
            if near.any():
                found[walk] = float(path.real[near].mean()), float(np.sign(end))
    return found
