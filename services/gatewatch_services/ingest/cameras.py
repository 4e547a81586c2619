"""The cameras of one ingest process, kept in line with the site file."""

from collections.abc import Collection
from pathlib import Path

import structlog

from gatewatch.errors import GatewatchError
from gatewatch.settings.source import (
    RecordingSettings,
    ReplaySettings,
    SimulatorSettings,
)
from gatewatch.site import Site
from gatewatch_services.ingest.feed import Feed
from gatewatch_services.ingest.live import LiveCameras
from gatewatch_services.ingest.outbox import Outbox
from gatewatch_services.ingest.plans import Plan, plans
from gatewatch_services.ingest.replay import Replays
from gatewatch_services.ingest.replay.player import Player
from gatewatch_services.ingest.replay.progress import fingerprint

log = structlog.get_logger(__name__)


class Cameras:
    def __init__(self, site: Site, folder: Path, outbox: Outbox, only: Collection[str], again: bool) -> None:
        """Files are named relative to `folder`. `only` picks cameras by id; empty, it picks them all."""
        self._site, self._folder, self._outbox, self._only = site, folder, outbox, only
        self._running: dict[str, tuple[Plan, Feed]] = {}
        self._live = LiveCameras(site.ingest)
        self._replays: Replays | None = None
        self._again, self._changing = again, False

    @property
    def finished(self) -> bool:
        """No camera will give anything more."""
        if self._changing or (self._replays and not self._replays.finished):
            return False
        running = list(self._running.values())
        return all(isinstance(plan.source, ReplaySettings) or feed.failure for plan, feed in running)

    @property
    def failures(self) -> list[str]:
        running = list(self._running.items())
        return [f"{camera}: {feed.failure}" for camera, (_, feed) in running if feed.failure]

    @property
    def all_failed(self) -> bool:
        return 0 < len(self.failures) == len(self._running)

    def follow(self, site: Site) -> None:
        """Start, stop or restart the cameras that differ, and try again those that cannot mend themselves."""
        self._changing = True
        wanted = plans(site, self._folder, self._only)
        for camera_id, (plan, feed) in list(self._running.items()):
            if wanted.get(camera_id) != plan or feed.failure:
                self._stop(camera_id)
        for camera_id, plan in wanted.items():
            if camera_id not in self._running:
                self._start(site, plan)
        if self._replays:
            self._replays.start()
        self._changing = False

    def close(self) -> None:
        if self._replays:
            self._replays.close()
        self._live.close()

    def _start(self, site: Site, plan: Plan) -> None:
        feed = Feed(site.station, plan.camera, self._outbox)
        self._running[plan.camera.id] = (plan, feed)
        log.info("camera added", camera=plan.camera.id, source=plan.source.kind)
        try:
            if isinstance(plan.source, RecordingSettings | SimulatorSettings):
                self._replays = self._replays or Replays(self._player())
                self._replays.add(site, plan.camera, plan.source, feed)
            else:
                self._live.add(plan, plan.source, feed)
        except GatewatchError as error:
            feed.give_up(str(error))

    def _stop(self, camera_id: str) -> None:
        self._live.remove(camera_id)
        if self._replays:
            self._replays.remove(camera_id)
        self._running.pop(camera_id)[1].retire()
        log.info("camera removed", camera=camera_id)

    def _player(self) -> Player:
        site = self._site
        name = fingerprint(site.station, site.stream.prefix, site.ingest.clock, sorted(self._only))
        player = Player(site.station, site.ingest, self._outbox, site.ingest.state / f"ingest-{name}.json")
        if self._again:
            player.forget()
        return player
