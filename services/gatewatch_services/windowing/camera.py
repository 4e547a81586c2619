"""One camera's messages through its Windower."""

import math
import time
from collections import deque
from dataclasses import astuple, dataclass
from typing import Literal, Self

import msgpack

from gatewatch.errors import GatewatchError
from gatewatch.events import Sighting
from gatewatch.messages import CameraStatus, PassageMessage, SkeletonMessage
from gatewatch.site import Site
from gatewatch.windower import Windower
from gatewatch_services.runtime.metrics import GAPS

REWIND = 60.0
"""Frames older than this are a clock set back or a recording played again. Newer ones are repeats."""


@dataclass(slots=True)
class _Latest:
    """What the newest message said."""

    run: str = ""
    sequence: int = -1
    until: float = -math.inf
    captured: float = 0.0
    live: bool = False
    state: Literal["running", "silent", "ended"] = "ended"


class WatchedCamera:
    def __init__(self, site: Site, camera_id: str) -> None:
        self.site, self.id = site, camera_id
        self.latest = _Latest()
        self.heard = time.monotonic()
        self.reported = -math.inf
        self._windower = Windower(site, camera_id)
        self._offsets: deque[tuple[float, int]] = deque()
        self._gaps = GAPS.labels(site.station, camera_id)

    def take(self, message: SkeletonMessage, offset: int) -> list[PassageMessage]:
        latest, until, passages = self.latest, message.frames.until, []
        self.heard = time.monotonic()
        if message.run == latest.run and message.sequence > latest.sequence + 1:
            self._gaps.inc(message.sequence - latest.sequence - 1)
        latest.run, latest.sequence = message.run, message.sequence
        if until < latest.until - REWIND or latest.state == "ended":
            passages, latest.until = self._start_afresh(), -math.inf
        if until > latest.until:
            latest.until, latest.captured, latest.live = until, message.captured, message.live
            self._offsets.append((until, offset))
        sightings = self._windower.feed(message.frames)
        if message.last:
            sightings += self._windower.flush()
        self._become("ended" if message.last else "running")
        return passages + self._messages(sightings)

    def follow(self, site: Site) -> list[PassageMessage]:
        """Its tracks carry on unless its own gates or calibration have changed."""
        before, self.site = self._view(), site
        return [] if self._view() == before else self._start_afresh()

    def fall_silent(self) -> list[PassageMessage]:
        """Closes the open passages in a copy: if the frames were only held up, the tracks carry on."""
        self._become("silent")
        return self._messages(Windower.restore(self.site, self.id, self._windower.snapshot()).flush())

    def report(self, now: float) -> CameraStatus:
        self.reported, at = now, self.latest
        fault = self._windower.camera_fault
        return CameraStatus(self.site.station, self.id, at.until, at.captured, at.live, at.state, fault)

    def first_needed_offset(self) -> int | None:
        """Reading again from here finds every passage that is still open."""
        since = self._windower.needs_since
        while self._offsets and self._offsets[0][0] < since:
            self._offsets.popleft()
        return self._offsets[0][1] if self._offsets and self.latest.state == "running" else None

    def snapshot(self) -> bytes:
        state = (astuple(self.latest), self.first_needed_offset(), self._windower.snapshot())
        packed: bytes = msgpack.packb(state)
        return packed

    @classmethod
    def restore(cls, site: Site, camera_id: str, snapshot: bytes) -> Self:
        self = cls(site, camera_id)
        try:
            latest, offset, windower = msgpack.unpackb(snapshot)
            self.latest = _Latest(*latest)
        except (ValueError, TypeError, msgpack.UnpackException) as error:
            raise GatewatchError(f"the saved state of {camera_id} is damaged: {error!r}") from error
        self._windower = Windower.restore(site, camera_id, windower)
        if offset is not None:
            self._offsets.append((self.latest.until, offset))
        return self

    def _view(self) -> object:
        return self.site.camera(self.id).to_station, self.site.gates_of(self.id)

    def _start_afresh(self) -> list[PassageMessage]:
        closed, self._windower = self._windower.flush(), Windower(self.site, self.id)
        self._offsets.clear()
        return self._messages(closed)

    def _become(self, state: Literal["running", "silent", "ended"]) -> None:
        if state != self.latest.state:
            self.latest.state, self.reported = state, -math.inf

    def _messages(self, sightings: list[Sighting]) -> list[PassageMessage]:
        at = self.latest
        return [
            PassageMessage(self.site.station, passage, clip, at.captured - (at.until - passage.time), at.live)
            for passage, clip in sightings
        ]
