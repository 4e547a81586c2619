"""One camera's messages and metrics."""

import itertools
import math
import secrets
import time
from collections.abc import Iterable

import structlog

from gatewatch.frames import Frames
from gatewatch.infrared import InfraredFrame
from gatewatch.messages import InfraredMessage, SkeletonMessage, Topic
from gatewatch.site import Camera
from gatewatch_services.ingest.outbox import Outbox
from gatewatch_services.ingest.packer import Batch
from gatewatch_services.runtime.metrics import CAMERA_LAST_SEEN, DROPS, FRAMES

LIVE_WITHIN = 5.0
"""Frames further than this many seconds from the present are a backlog or a replay."""

log = structlog.get_logger(__name__)


class Feed:
    """For one thread at a time."""

    def __init__(self, station: str, camera: Camera, outbox: Outbox) -> None:
        self._camera, self._outbox = camera, outbox
        self._names = (station, camera.id)
        self._run = secrets.token_hex(6)
        self._skeletons_sent, self._pictures_sent = itertools.count(), itertools.count()
        self._frames = FRAMES.labels(*self._names)
        self._last_seen = CAMERA_LAST_SEEN.labels(*self._names)
        self._last_seen.set_to_current_time()
        self._working, self._until = False, -math.inf
        self.failure: str | None = None
        """Why the camera failed, if waiting will not mend it."""

    def deliver(self, batch: Batch) -> None:
        """Publish what a live camera saw."""
        if batch.began <= self._until:  # The host's clock was set back. The camera counts as silent.
            DROPS.labels("frames", "time_not_advancing").inc(batch.read)
            return
        self._until = batch.frames.until
        if not self._working:
            self._working = True
            log.info("camera running", camera=self._camera.id)
        if batch.untimed:
            DROPS.labels("frames", "time_not_advancing").inc(batch.untimed)
        frames, now = batch.frames.transformed(self._camera.to_station), time.time()
        live = abs(now - frames.until) < LIVE_WITHIN
        self.publish(frames, batch.pictures, batch.read, captured=frames.until if live else now, live=live)

    def publish(
        self,
        frames: Frames,
        pictures: Iterable[InfraredFrame],
        read: int,
        *,
        captured: float,
        live: bool,
        last: bool = False,
    ) -> None:
        """`frames` are in the station frame."""
        for picture in pictures:
            infrared = InfraredMessage(*self._names, self._run, next(self._pictures_sent), (picture,))
            self._outbox.put(Topic.INFRARED, infrared)
        sequence = next(self._skeletons_sent)
        skeletons = SkeletonMessage(*self._names, self._run, sequence, frames, captured, live, last)
        self._outbox.put(Topic.SKELETONS, skeletons)
        self._frames.inc(read)
        self._last_seen.set(time.time())

    def give_up(self, reason: str) -> None:
        self.failure = reason
        self.fail(reason)

    def fail(self, reason: str) -> None:
        self._working = False
        DROPS.labels("connections", "source_failed").inc()
        log.error("camera failed", camera=self._camera.id, cause=reason)

    def retire(self) -> None:
        """A camera that was removed on purpose, or has played to its end, is not a silent one."""
        CAMERA_LAST_SEEN.remove(*self._names)
