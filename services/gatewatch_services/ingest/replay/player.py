"""Plays a station's tapes on one clock, so that its cameras and fares stay in step at any speed."""

import math
import threading
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import structlog

from gatewatch.errors import GatewatchError
from gatewatch.messages import FareMessage, Topic
from gatewatch.settings.source import IngestSettings, ReplaySettings
from gatewatch_services.ingest.feed import LIVE_WITHIN, Feed
from gatewatch_services.ingest.outbox import Outbox
from gatewatch_services.ingest.packer import IDLE_AFTER, IDLE_PACK
from gatewatch_services.ingest.replay.playhead import Playhead, Stretch
from gatewatch_services.ingest.replay.progress import Progress, fingerprint
from gatewatch_services.ingest.replay.tapes import Tape

MAX_STEP = 1.0
"""The most seconds of a tape in one message, however fast it plays."""
CATCH_UP = 60.0
"""After a longer stop, looped tapes skip to the present, as a camera would."""
HEARTBEAT_SECONDS = 0.4
SAVE_SECONDS = 1.0
_JUST_BEFORE = 1e-3

log = structlog.get_logger(__name__)


@dataclass(frozen=True, slots=True)
class Cue:
    camera: str
    source: ReplaySettings
    tape: Tape
    feed: Feed

    @property
    def identity(self) -> str:
        """A new calibration or infrared setting does not make it another tape."""
        settings = self.source.model_dump(mode="json", exclude={"infrared", "loop", "path", "fares"})
        return fingerprint(self.camera, settings, self.tape.name)

    @property
    def first(self) -> float:
        return self.tape.start + self.source.skip


@dataclass(slots=True)
class _Playing:
    head: Playhead
    feed: Feed
    begins: float
    occupied: float = -math.inf
    sent: float = -math.inf


class Player:
    """Never waits, and is for one thread: the caller steps it as `now`, the Unix time, passes."""

    def __init__(self, station: str, settings: IngestSettings, outbox: Outbox, state: Path) -> None:
        self._station, self._settings, self._outbox, self._state = station, settings, outbox, state
        self._real_time = settings.speed == 1 and settings.clock == "now"
        self._playing: dict[str, _Playing] = {}
        self._progress = Progress.load(state)
        self._played = self._progress.played
        self._anchor = (0.0, 0.0)  # An event time, and the Unix time at which it is due.
        self._beat = -math.inf
        self._saved, self._saving = -math.inf, threading.Lock()

    @property
    def idle(self) -> bool:
        return not self._playing

    def forget(self) -> None:
        """Let every tape play again from its start. Call it before `add`."""
        self._progress.offsets.clear()
        if self._settings.clock == "recording":
            self._played = self._progress.played = None

    def add(self, cues: list[Cue], now: float) -> None:
        """A tape that was played before carries on; a new one begins at the present."""
        offsets = self._progress.offsets
        if self._played is None and self._settings.clock == "recording":
            offsets.update((cue.identity, 0) for cue in cues)
        if self.idle:
            self._wind(cues, now)
        assert self._played is not None
        present = max(self._played, self._anchor[0]) + _JUST_BEFORE
        for cue in cues:
            offsets.setdefault(cue.identity, present - cue.first)
        self._save(self._played if self._progress.played is None else None)
        for cue in cues:
            try:
                self._play(cue, offsets[cue.identity], self._played)
            except GatewatchError as error:
                cue.feed.give_up(str(error))

    def remove(self, camera: str) -> None:
        self._playing.pop(camera, None)

    def step(self, now: float) -> float:
        """Publish what is due, and say for how many seconds nothing more will be."""
        settings, played = self._settings, self._played
        if played is None or self.idle:
            return IDLE_PACK
        if (first := min(playing.begins for playing in self._playing.values())) > self._due(now) + MAX_STEP:
            self._anchor = (first, now)  # Recordings on their own clocks may lie years apart.
        played = max(played, first)
        stride = min(settings.pack * max(settings.speed, 1), MAX_STEP)
        if (early := played + stride - self._due(now)) > 1e-6:
            return early / settings.speed
        if self._outbox.congested:
            return 0.01
        until = self._played = min(max(self._due(now), played + stride), played + MAX_STEP)
        self._publish(until, now)
        if self.idle or now - self._saved >= SAVE_SECONDS:
            self._saved = now
            self.mark()
        return 0

    def mark(self) -> None:
        """Have the place saved once the broker has everything before it."""
        if self._played is not None:
            self._outbox.when_acknowledged(partial(self._acknowledged, self._played))

    def _play(self, cue: Cue, offset: float, played: float) -> None:
        since = max(played, cue.first + offset - _JUST_BEFORE)
        head = Playhead(cue.tape, offset, cue.source.loop, since)
        if head.ends > since:
            self._playing[cue.camera] = _Playing(head, cue.feed, since)
        else:
            log.warning("already played to its end; --again plays it again", camera=cue.camera)
            cue.feed.retire()

    def _acknowledged(self, played: float) -> None:
        try:
            self._save(played)
        except GatewatchError as error:
            log.warning("cannot save how far play has got", cause=str(error))

    def _save(self, played: float | None) -> None:
        with self._saving:  # Acknowledgements come on the sending thread.
            if played is not None:
                self._progress.played = played
            self._progress.save(self._state)

    def _wind(self, cues: list[Cue], now: float) -> None:
        if self._played is None:
            own_clock = self._settings.clock == "recording"
            self._played = min(cue.first for cue in cues) - _JUST_BEFORE if own_clock else now
        elif self._settings.clock == "now" and now > self._played:
            known = [cue for cue in cues if cue.identity in self._progress.offsets]
            unfinished = any(
                not cue.source.loop and cue.tape.end + self._progress.offsets[cue.identity] > self._played
                for cue in known
            )
            if not known or (now - self._played > CATCH_UP and not unfinished):
                self._played = now
        self._anchor = (max(self._played, now) if self._real_time else self._played, now)

    def _due(self, now: float) -> float:
        return self._anchor[0] + (now - self._anchor[1]) * self._settings.speed

    def _publish(self, until: float, now: float) -> None:
        stretches = {}
        for camera, playing in list(self._playing.items()):
            try:
                if until >= playing.begins:
                    stretches[camera] = playing.head.advance(until)
            except GatewatchError as error:
                self._playing.pop(camera).feed.give_up(str(error))
        # Fares go first: a passage must never be ruled on before the fare that paid for it is there.
        fares = Counter((fare.time, fare.gate) for stretch in stretches.values() for fare in stretch.fares)
        for (time, gate), count in sorted(fares.items()):
            for nth in range(count):  # Two equal rows are two fares, and each has the same id if sent again.
                fare = FareMessage(station=self._station, time=time, gate=gate, id=f"{time:.3f}-{nth}")
                self._outbox.put(Topic.FARES, fare)
        self._heartbeat(until, [self._playing[camera].head for camera in stretches])
        for camera, stretch in stretches.items():
            self._show(playing := self._playing[camera], stretch, now)
            if until >= playing.head.ends:
                log.info("played to its end", camera=camera)
                self._playing.pop(camera).feed.retire()

    def _show(self, playing: _Playing, stretch: Stretch, now: float) -> None:
        frames, pictures, until = stretch.frames, stretch.pictures, stretch.frames.until
        last = until >= playing.head.ends
        if len(frames) or pictures:
            playing.occupied = until
        elif not last and until - playing.occupied > IDLE_AFTER and now - playing.sent < IDLE_PACK:
            return
        playing.sent = now
        live = self._real_time and abs(now - until) < LIVE_WITHIN
        # In real time, being behind counts towards an alert's latency.
        captured = min(until, now) if self._real_time else now
        read = len(set(frames.times.tolist()))
        playing.feed.publish(frames, pictures, read, captured=captured, live=live, last=last)

    def _heartbeat(self, until: float, heads: list[Playhead]) -> None:
        due = until - self._beat >= HEARTBEAT_SECONDS
        if any((due or until >= head.ends) and head.feed_alive(until) for head in heads):
            self._beat = until
            self._outbox.put(Topic.FARES, FareMessage(station=self._station, time=until, heartbeat=True))
