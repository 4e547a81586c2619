"""The clip store within one process."""

import threading
import time
from collections.abc import Mapping, Sequence

from gatewatch_services.clip_store.interface import ClipStore, Fields


class MemoryClipStore(ClipStore):
    def __init__(self, infrared_seconds: int = 120) -> None:
        super().__init__(infrared_seconds)
        self._lock = threading.Lock()
        self._entries: dict[str, tuple[float, Fields]] = {}
        self._swept = time.monotonic()

    def _write(self, entries: Mapping[str, Fields], seconds: int) -> bool:
        now = time.monotonic()
        with self._lock:
            if now - self._swept > 1:
                self._entries = {key: entry for key, entry in self._entries.items() if entry[0] > now}
                self._swept = now
            for key, fields in entries.items():
                self._entries[key] = now + seconds, {**self._fields(key), **fields}
        return True

    def _read(self, keys: Sequence[str]) -> list[Fields]:
        with self._lock:
            return [self._fields(key) for key in keys]

    def _delete(self, keys: Sequence[str]) -> None:
        with self._lock:
            for key in keys:
                self._entries.pop(key, None)

    def _fields(self, key: str) -> Fields:
        expiry, fields = self._entries.get(key, (0.0, {}))
        return fields if expiry > time.monotonic() else {}
