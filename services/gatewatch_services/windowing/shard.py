"""The cameras of one partition, and how another instance takes them over.

A commit holds two ways to carry on. Its note names a snapshot in the clip store, and the offset at which
that was taken. Its offset lies a few seconds further back, so that reading from there rebuilds every open
track if the snapshot is gone.
"""

import json
import secrets
from collections.abc import Mapping

import structlog

from gatewatch.errors import GatewatchError
from gatewatch.messages import MessageError, PassageMessage
from gatewatch.site import Site
from gatewatch_services.bus import Position
from gatewatch_services.clip_store import ClipStore
from gatewatch_services.runtime.metrics import TAKEOVERS
from gatewatch_services.windowing.camera import WatchedCamera

log = structlog.get_logger(__name__)


def published_until(position: Position) -> int:
    """The offset before which every passage has reached the broker."""
    taken = position.note.partition(" ")[0]
    return int(taken) if taken.isdecimal() else position.offset


class Shard:
    def __init__(self, sites: Mapping[str, Site], store: ClipStore, committed: Position) -> None:
        self._sites, self._store = sites, store
        self._committed = self._saved = committed
        self.cameras: dict[tuple[str, str], WatchedCamera] = {}
        self.published = published_until(committed)
        """Records before this offset rebuild tracks, and give nothing new."""
        self.offset = self.published if self._restore(committed.note) else committed.offset
        """Of the next record."""
        if committed.note:
            TAKEOVERS.labels("redis" if self.cameras else "kafka").inc()

    def camera(self, station: str, camera_id: str) -> WatchedCamera:
        if (camera := self.cameras.get((station, camera_id))) is None:
            camera = WatchedCamera(self._site_with(station, camera_id), camera_id)
            self.cameras[station, camera_id] = camera
        return camera

    def follow_sites(self) -> list[PassageMessage]:
        """After an edit. A camera that was removed stays until its last frames are through."""
        return [
            passage
            for (station, camera_id), camera in self.cameras.items()
            if _has_camera(site := self._sites[station], camera_id)
            for passage in camera.follow(site)
        ]

    def save(self) -> Position:
        """What to commit. Every passage found so far must have been acknowledged."""
        if self.offset > published_until(self._saved):
            self.cameras = {
                key: camera
                for key, camera in self.cameras.items()
                if camera.latest.state == "running" or camera.site is self._sites[key[0]]
            }
            needed = [camera.first_needed_offset() for camera in self.cameras.values()]
            first = min((offset for offset in needed if offset is not None), default=self.offset)
            if self._saved != self._committed:
                self._store.forget_tracks([self._saved.note])
            self._saved = Position(first, f"{self.offset} {secrets.token_hex(8)}")
            if snapshots := {json.dumps(key).encode(): c.snapshot() for key, c in self.cameras.items()}:
                self._store.save_tracks(self._saved.note, snapshots)
        return self._saved

    def note_commit(self) -> None:
        if self._committed.note and self._committed != self._saved:
            self._store.forget_tracks([self._committed.note])
        self._committed = self._saved

    def _restore(self, note: str) -> bool:
        try:
            for key, snapshot in self._store.load_tracks(note).items() if note else ():
                station, camera_id = json.loads(key)
                site = self._site_with(station, camera_id)
                self.cameras[station, camera_id] = WatchedCamera.restore(site, camera_id, snapshot)
        except GatewatchError as error:
            log.warning("rebuilding tracks from Kafka", cause=str(error))
            self.cameras.clear()
        return bool(self.cameras)

    def _site_with(self, station: str, camera_id: str) -> Site:
        site = self._sites.get(station)
        if site is None or not _has_camera(site, camera_id):
            raise MessageError(f"the station {station!r} has no camera {camera_id!r}")
        return site


def _has_camera(site: Site, camera_id: str) -> bool:
    return any(camera.id == camera_id for camera in site.cameras)
