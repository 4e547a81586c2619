"""Turns a live camera's captures into batches: on the host's clock, with infrared shrunk."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from gatewatch.clock import DeviceClock
from gatewatch.edge import InfraredEncoder
from gatewatch.errors import GatewatchError
from gatewatch.frames import Frames
from gatewatch.infrared import InfraredFrame
from gatewatch.settings.source import NetworkSettings
from gatewatch.skeleton import CORE_JOINTS
from gatewatch.tracking import MAX_GAP
from gatewatch_services.ingest.plans import Plan
from gatewatch_services.ingest.sources import Capture

MAX_BODIES = 32
MAX_METRES = 50
MAX_UNTIMED = 300
IDLE_PACK = 0.5
"""Seconds between messages once nobody has been in view for long enough that no passage is open."""
IDLE_AFTER = MAX_GAP + 1


class Batch(NamedTuple):
    frames: Frames
    """In the camera's axes."""
    pictures: list[InfraredFrame]
    read: int
    """Frames that the camera gave, empty ones too."""
    untimed: int
    """Those of them that were dropped, because their time did not advance."""

    @property
    def began(self) -> float:
        return float(self.frames.times[0]) if len(self.frames) else self.frames.until


class Sink(Protocol):
    """Where a live camera's batches go: to the broker, or to a file."""

    def deliver(self, batch: Batch) -> None: ...

    def fail(self, reason: str) -> None: ...


class Packer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        trusted = isinstance(plan.source, NetworkSettings) and plan.source.clock == "sender"
        self._clock = None if trusted else DeviceClock()
        self._encoder = InfraredEncoder(plan.gates, plan.source.infrared)
        self._frames: list[Frames] = []
        self._pictures: list[InfraredFrame] = []
        self._untimed = 0
        self._latest = self._flushed = self._occupied = -math.inf

    def add(self, capture: Capture, arrived: float) -> Batch | None:
        """A batch whenever one is due. `arrived` is the Unix time."""
        _check(capture)
        time = self._clock.to_host(capture.time, arrived) if self._clock else capture.time
        if time is None or time <= self._latest:
            self._untimed += 1
            if self._untimed >= MAX_UNTIMED:
                self._untimed = 0
                raise GatewatchError(
                    f"time has not advanced in {MAX_UNTIMED} frames; has a clock been set back?"
                )
            return None
        earlier = (
            self.flush() if self._frames and self._frames[0].joint_names != capture.joint_names else None
        )
        joints = np.array(capture.joints, np.float32).reshape(-1, len(capture.joint_names), 3)
        frame = Frames(np.full(len(joints), time), list(capture.bodies), joints, time, capture.joint_names)
        self._frames.append(frame)
        self._latest = time
        if len(frame):
            self._occupied = time
            self._picture(capture, frame)
        pack = self._plan.pack if time - self._occupied < IDLE_AFTER else IDLE_PACK
        # A tenth short, or three frames of 33.3 ms would wait for a fourth.
        return earlier or (self.flush() if time - self._flushed >= 0.9 * pack else None)

    def flush(self) -> Batch | None:
        if not self._frames:
            return None
        read = len(self._frames) + self._untimed
        batch = Batch(Frames.join(self._frames), self._pictures, read, self._untimed)
        self._frames, self._pictures, self._untimed, self._flushed = [], [], 0, self._latest
        return batch

    def _picture(self, capture: Capture, frame: Frames) -> None:
        if capture.infrared is None or not self._encoder.due(frame.until):
            return
        placed = frame.core().transformed(self._plan.camera.to_station)
        if (subjects := self._encoder.subjects(frame.until, placed.joints)) and (seen := capture.infrared()):
            pixels = {frame.bodies[row]: seen.pixels[row] for row in subjects}
            if picture := self._encoder.encode(frame.until, seen.image, pixels):
                self._pictures.append(picture)


def _check(capture: Capture) -> None:
    """Plug-ins and network trackers are others' code; one bad frame must not become a dead letter."""
    bodies, names = capture.bodies, capture.joint_names
    if not math.isfinite(capture.time):
        raise GatewatchError("a frame's time is not a number")
    if names[: len(CORE_JOINTS)] != CORE_JOINTS:
        raise GatewatchError("joint_names must start with the 15 core joints, in order")
    if len(bodies) > MAX_BODIES:
        raise GatewatchError(f"a frame holds more than the limit of {MAX_BODIES} bodies")
    if len({body for body in bodies if isinstance(body, str) and 0 < len(body) <= 200}) < len(bodies):
        raise GatewatchError("each body of a frame needs an id of its own, as text")
    if len(capture.joints) != len(bodies) or (
        len(bodies) and np.shape(capture.joints)[1:] != (len(names), 3)
    ):
        raise GatewatchError(f"joints must have the shape [{len(bodies)} bodies, {len(names)} joints, 3]")
    if (np.abs(capture.joints) > MAX_METRES).any():
        raise GatewatchError(f"a joint is over {MAX_METRES} m from the camera; give metres, not millimetres")
