"""Puts a camera's timestamps on the host's clock, which is the fares' clock too."""

import math

WINDOW = 5.0
"""Seconds over which the quickest delivery is sought."""
SLEW = 0.005
"""The most that time is stretched; ten times the drift of a poor device clock."""
STEP = 0.25
"""Seconds of error past which the clock is set rather than slewed."""
RESET = 1.0
"""A timestamp further back than this is a reset; a nearer one is a frame out of order."""


class DeviceClock:
    """The device's stamps are evenly spaced but drift; arrival times are true but late by a varying delay.

    Arrival minus stamp is the clocks' offset plus that delay, so its recent minimum follows the offset
    and ignores jitter and backlogs.
    """

    def __init__(self) -> None:
        self._stamp = self._given = -math.inf
        self._set(math.inf, -math.inf)

    def to_host(self, stamp: float, arrived: float) -> float | None:
        """The frame's time, later than every one before; None for a frame that cannot be given one."""
        elapsed, offset = stamp - self._stamp, arrived - stamp
        if -RESET < elapsed <= 0:
            return None
        self._stamp = stamp
        if elapsed < 0 or offset < self._offset - STEP:
            self._set(offset, arrived)
        else:
            self._follow(offset, arrived, elapsed)
        if (time := stamp + self._offset) <= self._given:
            return None
        self._given = time
        return time

    def _set(self, offset: float, now: float) -> None:
        self._offset = self._least = self._least_before = offset
        self._window_began = now

    def _follow(self, offset: float, now: float, elapsed: float) -> None:
        if now - self._window_began > WINDOW:
            self._least_before, self._least, self._window_began = self._least, offset, now
        self._least = min(self._least, offset)
        error = min(self._least, self._least_before) - self._offset
        limit = SLEW * elapsed
        self._offset += error if error > STEP else max(-limit, min(error, limit))
