"""Each camera's health and clock, from the statuses that travel with its verdicts."""

import time
from typing import Literal

from gatewatch.messages import CameraStatus
from gatewatch.site import Site
from gatewatch_services.alerts.records import Record, StandingFault, UnixTime

SILENCE = 20.0
"""Seconds without a status after which a camera, or a service on its way here, is taken to be down."""
STATUS_GAP = 3.0
"""Seconds for which a live camera's clock is taken to run on after a status."""


class CameraHealth(Record):
    id: str
    state: Literal["waiting", "running", "silent", "ended"]
    seen: UnixTime | None
    fault: str | None


class Cameras:
    def __init__(self, site: Site) -> None:
        self._added: dict[str, float] = {}
        self._latest: dict[str, tuple[CameraStatus, float]] = {}
        self.follow(site)

    def follow(self, site: Site) -> None:
        self._added = {camera.id: self._added.get(camera.id, time.monotonic()) for camera in site.cameras}
        self._latest = {camera: latest for camera, latest in self._latest.items() if camera in self._added}

    def hear(self, status: CameraStatus) -> None:
        if status.camera in self._added:
            self._latest = self._latest | {status.camera: (status, time.monotonic())}

    @property
    def live(self) -> bool:
        """Whether event time is the clock on the wall."""
        return any(status.live for status, _ in self._latest.values())

    def now(self) -> float | None:
        """Event time. It stops when the statuses do, so that an outage upstream uses up nobody's wait."""
        statuses = [status for status, _ in self._latest.values()]
        if not statuses:
            return None
        until = max(status.until for status in statuses)
        if not self.live:
            return until
        running = any(status.state == "running" for status in statuses)
        return min(time.time(), until + STATUS_GAP) if running else time.time()

    @property
    def ended(self) -> bool:
        """Whether every recording that was being replayed is over."""
        return {status.state for status, _ in self._latest.values()} == {"ended"}

    def health(self) -> list[CameraHealth]:
        return [self._health(camera, added) for camera, added in self._added.items()]

    def _health(self, camera: str, added: float) -> CameraHealth:
        status, heard = self._latest.get(camera, (None, added))
        overdue = time.monotonic() - heard > SILENCE
        if status is None:
            return CameraHealth(id=camera, state="silent" if overdue else "waiting", seen=None, fault=None)
        state = "silent" if overdue and status.state == "running" else status.state
        return CameraHealth(id=camera, state=state, seen=status.captured, fault=status.fault)

    def faults(self, standing: list[StandingFault]) -> list[tuple[str, str, str]]:
        """Kind, subject and reason. A camera not yet heard since a restart keeps its `standing` faults."""
        faults = []
        for camera in self.health():
            if camera.state == "waiting":
                own = (f for f in standing if f.subject == camera.id and f.kind.startswith("camera"))
                faults += [(fault.kind, fault.subject, fault.reason) for fault in own]
            if camera.state == "silent":
                faults.append(("camera_silent", camera.id, "Nothing is arriving from this camera."))
            if camera.fault:
                faults.append(("camera_moved", camera.id, camera.fault))
        return faults
