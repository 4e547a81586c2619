"""Recordings and the simulator, played as if they were cameras."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from gatewatch.errors import GatewatchError
from gatewatch.settings.source import RecordingSettings, SimulatorSettings
from gatewatch.site import Camera, Site
from gatewatch_services.ingest.feed import Feed
from gatewatch_services.ingest.replay.player import Cue, Player
from gatewatch_services.ingest.replay.tapes import Tape, load_tape

MAX_NAP = 0.1


class _Loading(NamedTuple):
    source: RecordingSettings | SimulatorSettings
    feed: Feed
    tape: Future[Tape]


class Replays:
    """Loads tapes on one thread and plays them on another, so that neither holds up live cameras."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self._loading: dict[str, _Loading] = {}
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._loader, self._deck = ThreadPoolExecutor(1, "load"), ThreadPoolExecutor(1, "play")
        self._playing: Future[None] | None = None

    @property
    def finished(self) -> bool:
        """Raises whatever stopped the player."""
        if self._playing and self._playing.done():
            self._playing.result()
        if not self._lock.acquire(blocking=False):
            return False
        try:
            return not self._loading and self._player.idle
        finally:
            self._lock.release()

    def add(
        self, site: Site, camera: Camera, source: RecordingSettings | SimulatorSettings, feed: Feed
    ) -> None:
        with self._lock:
            self._loading[camera.id] = _Loading(
                source, feed, self._loader.submit(load_tape, site, camera, source)
            )

    def remove(self, camera: str) -> None:
        with self._lock:
            self._loading.pop(camera, None)
            self._player.remove(camera)

    def start(self) -> None:
        """The cameras added so far begin together."""
        self._playing = self._playing or self._deck.submit(self._play)

    def close(self) -> None:
        self._stopping.set()
        self._deck.shutdown()
        self._loader.shutdown(wait=False, cancel_futures=True)
        self._player.mark()

    def _play(self) -> None:
        nap = 0.0
        while not self._stopping.wait(min(nap, MAX_NAP)):
            with self._lock:
                if self._loading and all(loading.tape.done() for loading in self._loading.values()):
                    self._cue()
                nap = self._player.step(time.time())

    def _cue(self) -> None:
        cues = []
        for camera, (source, feed, tape) in self._loading.items():
            try:
                cues.append(Cue(camera, source, tape.result(), feed))
            except GatewatchError as error:
                feed.give_up(str(error))
        self._loading.clear()
        try:
            if cues:
                self._player.add(cues, time.time())
        except GatewatchError as error:
            for cue in cues:
                cue.feed.give_up(str(error))
