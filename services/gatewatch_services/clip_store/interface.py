"""The store's keys and values, the same in Redis and in memory."""

import json
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import msgpack

from gatewatch.clips import CLIP_TIMES, Clip
from gatewatch.events import Passage
from gatewatch.infrared import InfraredFrame, infrared_clip
from gatewatch.messages import InfraredMessage
from gatewatch_services.runtime.metrics import DROPS

TRACK_SECONDS = 600

Fields = Mapping[bytes, bytes]


class ClipStore(ABC):
    """Every key expires. No method raises when the store is away: what it holds can be done without."""

    def __init__(self, infrared_seconds: int) -> None:
        self._infrared_seconds = infrared_seconds

    @abstractmethod
    def _write(self, entries: Mapping[str, Fields], seconds: int) -> bool:
        """Add fields to each key, and set its expiry."""

    @abstractmethod
    def _read(self, keys: Sequence[str]) -> list[Fields]:
        """Empty for a key that is absent."""

    @abstractmethod
    def _delete(self, keys: Sequence[str]) -> None: ...

    def add_infrared(self, messages: Iterable[InfraredMessage]) -> None:
        """Frames are filed by camera and second, so they may come late, twice or out of order."""
        entries: dict[str, dict[bytes, bytes]] = defaultdict(dict)
        for message in messages:
            for frame in message.frames:
                key = _infrared_key(message.station, message.camera, math.floor(frame.time))
                fields = (frame.time, frame.image, frame.box, frame.bodies, frame.rendered)
                entries[key][repr(frame.time).encode()] = msgpack.packb(fields)
        if entries and not self._write(entries, self._infrared_seconds):
            DROPS.labels("infrared", "store_unreachable").inc(sum(map(len, entries.values())))

    def with_infrared(self, station: str, passage: Passage, clip: Clip) -> Clip:
        """The clip, with whatever infrared of its people has arrived by now and not expired."""
        start, end = passage.time + CLIP_TIMES[0], passage.time + CLIP_TIMES[-1]
        seconds = range(math.floor(start), math.floor(end) + 1)
        stored = self._read([_infrared_key(station, passage.camera, second) for second in seconds])
        frames = [
            InfraredFrame(*msgpack.unpackb(packed, use_list=False))
            for fields in stored
            for time, packed in fields.items()
            if start <= float(time) <= end
        ]
        frames.sort(key=lambda frame: frame.time)
        return replace(clip, infrared=infrared_clip(frames, passage.bodies))

    def save_tracks(self, name: str, cameras: Fields) -> bool:
        return self._write({f"tracks:{name}": cameras}, TRACK_SECONDS)

    def load_tracks(self, name: str) -> Fields:
        return self._read([f"tracks:{name}"])[0]

    def forget_tracks(self, names: Iterable[str]) -> None:
        if keys := [f"tracks:{name}" for name in names]:
            self._delete(keys)


def _infrared_key(station: str, camera: str, second: int) -> str:
    return f"infrared:{json.dumps([station, camera])}:{second}"
