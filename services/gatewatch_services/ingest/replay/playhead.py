"""A place in one tape, which only moves forward."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gatewatch.events import Fare
from gatewatch.frames import Frames
from gatewatch.infrared import InfraredFrame
from gatewatch.timeline import Timeline
from gatewatch_services.ingest.replay.tapes import Tape


class Stretch(NamedTuple):
    frames: Frames
    pictures: list[InfraredFrame]
    fares: list[Fare]


class Playhead:
    """Gives each frame, picture and fare once, at its time on the tape plus `offset`, lap after lap."""

    def __init__(self, tape: Tape, offset: float, loop: bool, since: float) -> None:
        """Only what comes after `since` is given. The times do not depend on it."""
        self._begins = tape.start + offset
        self.ends = math.inf if loop else tape.end + offset
        self._tape, self._offset, self._loop = tape, offset, loop
        self._begin_lap(max(0, math.floor((since - self._begins) / tape.period) - 1) if loop else 0)
        if since < self.ends:
            deque(self._until(since), maxlen=0)

    def _begin_lap(self, lap: int) -> None:
        tape, shift = self._tape, self._offset + lap * self._tape.period
        self._lap, self._shift = lap, shift
        self._runs = (run.shifted(shift) for run in tape.frames())
        self._run, self._row = next(self._runs, None), 0
        self._pictures = Timeline(replace(picture, time=picture.time + shift) for picture in tape.pictures())
        self._fares = Timeline(Fare(fare.time + shift, fare.gate) for fare in tape.fares)

    def advance(self, until: float) -> Stretch:
        """All that is new, up to and including `until`."""
        items = list(self._until(until))
        runs = [item for item in items if isinstance(item, Frames)] or [Frames.empty(until)]
        return Stretch(
            runs[0] if len(runs) == 1 else Frames.join(runs),
            [item for item in items if isinstance(item, InfraredFrame)],
            [item for item in items if isinstance(item, Fare)],
        )

    def feed_alive(self, time: float) -> bool:
        return self._tape.feed_alive(time - self._shift)

    def _until(self, until: float) -> Iterator[Frames | InfraredFrame | Fare]:
        while True:
            yield from self._fares.until(until)
            yield from self._pictures.until(until)
            while (run := self._run) is not None:
                first, self._row = self._row, int(run.times.searchsorted(until, "right"))
                if self._row > first:
                    rows = slice(first, self._row)
                    yield Frames(run.times[rows], run.bodies[rows], run.joints[rows], until, run.joint_names)
                if self._row < len(run):
                    break
                self._run, self._row = next(self._runs, None), 0
            if not self._loop or until < self._begins + (self._lap + 1) * self._tape.period:
                return
            self._begin_lap(self._lap + 1)
