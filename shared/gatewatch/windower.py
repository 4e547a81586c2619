"""The windowing stage: one camera's frames in, passages with their clips out."""

import hashlib
import math
from typing import NamedTuple, Self

import msgpack
import numpy as np

from gatewatch.calibration.jolt import jolt_fault
from gatewatch.calibration.knock import KnockDetector
from gatewatch.clips import CLIP_TIMES, Clip
from gatewatch.crossings import Crossing, Lane, Progress
from gatewatch.errors import GatewatchError
from gatewatch.events import Passage, Sighting
from gatewatch.frames import Frames
from gatewatch.measures import measure
from gatewatch.resampling import BRIDGE, resample
from gatewatch.site import Site
from gatewatch.skeleton import CORE_JOINTS, Floats
from gatewatch.tracking import MAX_GAP, Row, Track, Tracker, rows_by_frame

SNAPSHOT_VERSION = 1
CLOSES_AFTER = 0.5
"""Seconds from a crossing to the end of its clip."""
MEMORY = 4.0
"""Seconds of frames before a crossing that decide its passage and clip."""

_LEAD = BRIDGE - float(CLIP_TIMES[0])
_LONGEST_LINGER = 10.0  # Someone who stands just past the line for longer is counted, without a clip.
_NEIGHBOURHOOD = 2.5


class _Closing(NamedTuple):
    due: float
    crossing: Crossing
    track: Track


class Windower:
    """Finds the passages in one camera's frames. Event time alone drives it."""

    def __init__(self, site: Site, camera_id: str) -> None:
        self._station, self._camera = site.station, camera_id
        self._gates = site.gates_of(camera_id)
        self._lanes = [Lane.of(gate) for gate in self._gates]
        self._geometry = (site.camera(camera_id).to_station, *self._lanes)
        self._joint_names = CORE_JOINTS
        self._until = -math.inf
        self._tidied = -math.inf
        self._tracker = Tracker()
        self._progress: dict[Track, Progress] = {}
        self._closing: list[_Closing] = []
        self._knocks = KnockDetector()

    def feed(self, frames: Frames) -> list[Sighting]:
        """Take frames in the station frame. Any not newer than those already fed are ignored."""
        sightings = []
        if len(frames) and frames.joint_names != self._joint_names:
            sightings = self.flush()
            self._joint_names = frames.joint_names
        for rows in rows_by_frame(frames):
            if (time := rows[0].time) > self._until:
                sightings += self._close(time)
                self._tidy(time)
                for track in self._tracker.step(rows):
                    self._follow(track)
        self._until = max(self._until, frames.until)
        return sightings + self._close(self._until)

    def flush(self) -> list[Sighting]:
        """Close what is open, because the recording has ended or the camera has fallen silent."""
        sightings = self._close(math.inf)
        self._tracker = Tracker()
        return sightings

    @property
    def camera_fault(self) -> str | None:
        return self._knocks.fault

    @property
    def needs_since(self) -> float:
        """A new Windower fed from this time on finds every passage that this one has yet to give."""
        return self._earliest_open(self._until - MAX_GAP) - MEMORY

    def _follow(self, track: Track) -> None:
        row = track.rows[-1]
        if (progress := self._progress.get(track)) is None:
            self._progress[track] = Progress.starting(self._lanes, row)
        elif crossing := progress.step(self._lanes, track.rows[-2], row):
            self._schedule(crossing, track, row.time)

    def _schedule(self, crossing: Crossing, track: Track, now: float) -> None:
        for closing in self._closing:
            # Through and straight back before the clip has closed: a lunge or a glitch, not two passages.
            if closing.track is track and closing.crossing.lane == crossing.lane and closing.due >= now:
                self._closing.remove(closing)
                return
        self._closing.append(_Closing(max(now, crossing.time + CLOSES_AFTER), crossing, track))
        self._closing.sort(key=lambda closing: closing[:2])

    def _close(self, now: float) -> list[Sighting]:
        for track in [track for track in self._progress if now - track.rows[-1].time > MAX_GAP]:
            if crossing := self._progress.pop(track).when_lost(self._lanes, track):
                self._schedule(crossing, track, track.rows[-1].time + MAX_GAP)
        sightings = []
        while self._closing and self._closing[0].due < now:
            sightings.append(self._sight(*self._closing.pop(0)[1:]))
        return sightings

    def _tidy(self, now: float) -> None:
        if now // 1 > self._tidied:
            self._tidied = now // 1
            self._tracker.forget(self._earliest_open(now - MAX_GAP) - _LEAD)

    def _earliest_open(self, latest: float) -> float:
        crossings = [closing.crossing for closing in self._closing]
        crossings += [c for progress in self._progress.values() for c in progress.unconfirmed.values()]
        return max(min([latest, *(crossing.time for crossing in crossings)]), latest - _LONGEST_LINGER)

    def _sight(self, crossing: Crossing, track: Track) -> Sighting:
        gate = self._gates[crossing.lane]
        own = _rows_for_clip(track, crossing)
        others = self._nearest_other(track, crossing)
        clip = Clip(
            self._cut(own, crossing),
            self._cut(others, crossing) if others else None,
            self._joint_names,
            barrier_height=gate.barrier_height,
        )
        self._knocks.add(clip.person, gate)
        at_barrier = sorted(own, key=lambda row: abs(row.time - crossing.time))
        identity = repr((self._station, self._camera, gate.id, crossing.sign, f"{crossing.time:.6f}"))
        passage = Passage(
            id=hashlib.blake2b(identity.encode(), digest_size=12).hexdigest(),
            time=crossing.time,
            camera=self._camera,
            gate=gate.id,
            direction="in" if crossing.sign > 0 else "out",
            bodies=tuple(dict.fromkeys(row.body for row in at_barrier + others)),
            measures=measure(clip),
            camera_fault=self.camera_fault or jolt_fault(clip),
        )
        return Sighting(passage, clip)

    def _nearest_other(self, track: Track, crossing: Crossing) -> list[Row]:
        lane = self._lanes[crossing.lane]
        nearest, least = [], _NEIGHBOURHOOD
        for other in self._tracker.tracks:
            if other is not track and not other.is_fixture and (rows := _rows_for_clip(other, crossing)):
                row = min(rows, key=lambda row: abs(row.time - crossing.time))
                # A second's difference counts as a metre, so that someone long gone is not "nearest".
                distance = math.hypot(row.x - lane.x, row.y - lane.y) + abs(row.time - crossing.time)
                if distance < least:
                    nearest, least = rows, distance
        return nearest

    def _cut(self, rows: list[Row], crossing: Crossing) -> Floats:
        times = np.array([row.time for row in rows]) - crossing.time
        joints = np.array([row.joints for row in rows], np.float32).reshape(-1, len(self._joint_names), 3)
        return self._lanes[crossing.lane].to_gate_frame(resample(times, joints, CLIP_TIMES), crossing.sign)

    def snapshot(self) -> bytes:
        """All state, for `restore`."""
        tracks = self._tracker.tracks
        state = {
            "version": SNAPSHOT_VERSION,
            "geometry": self._geometry,
            "joint_names": self._joint_names,
            "until": self._until,
            "knocks": self._knocks.state(),
            "tidied": self._tidied,
            "tracks": [track.saved() for track in tracks],
            "progress": [
                (tracks.index(track), progress.came_from, list(progress.unconfirmed.values()))
                for track, progress in self._progress.items()
            ],
            "closing": [(due, crossing, tracks.index(track)) for due, crossing, track in self._closing],
        }
        packed: bytes = msgpack.packb(state)
        return packed

    @classmethod
    def restore(cls, site: Site, camera_id: str, snapshot: bytes) -> Self:
        """Carry on from `snapshot`. Raises GatewatchError if it is damaged or the site has changed."""
        self = cls(site, camera_id)
        try:
            state = msgpack.unpackb(snapshot, use_list=False)
            if state["version"] != SNAPSHOT_VERSION or state["geometry"] != self._geometry:
                raise GatewatchError(
                    f"the saved state of {camera_id} is for other gates, calibration or release"
                )
            self._joint_names, self._until, self._tidied = (
                state["joint_names"],
                state["until"],
                state["tidied"],
            )
            self._knocks = KnockDetector(state["knocks"])
            tracks = self._tracker.tracks = [Track.restored(saved) for saved in state["tracks"]]
            for index, came_from, unconfirmed in state["progress"]:
                crossings = {crossing.lane: crossing for crossing in map(Crossing._make, unconfirmed)}
                self._progress[tracks[index]] = Progress(list(came_from), crossings)
            self._closing = [_Closing(due, Crossing(*c), tracks[index]) for due, c, index in state["closing"]]
        except (ValueError, TypeError, LookupError, msgpack.UnpackException) as error:
            raise GatewatchError(f"the saved state of {camera_id} is damaged: {error!r}") from error
        return self


def _rows_for_clip(track: Track, crossing: Crossing) -> list[Row]:
    end = crossing.time + CLOSES_AFTER + BRIDGE
    return [row for row in track.since(crossing.time - _LEAD) if row.time <= end]
