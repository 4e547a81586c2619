"""Skeletons as JSON: Azure Kinect's offline processor, ZED's export, Kinect v2 recorders and their like."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any

from gatewatch.readers import names
from gatewatch.readers.assembly import Source
from gatewatch.readers.json_joints import MIN_JOINTS, Keys, joints_in, keys_of
from gatewatch.readers.json_stream import JsonStream, Record
from gatewatch.readers.loose import Body, loose_source
from gatewatch.readers.text import TextFile
from gatewatch.readers.times import WrittenTimes, looks_dated
from gatewatch.settings.reading import ReadingSettings, TimeUnit

_LOST = ("false", "searching", "terminate", "nottracked")  # ZED goes on predicting a body that it has lost.


def read_json(file: TextFile, settings: ReadingSettings) -> Source:
    reader = _Reader(file, settings)
    bodies = chain.from_iterable(map(reader.bodies, JsonStream(file, _is_record).records()))
    first = next(bodies, None)
    if first is None:
        raise file.error("no skeletons found: expected bodies with joints, joint_positions or keypoint")
    return loose_source(file, "json", chain([first], bodies), settings, reader.timed, reader.time_unit)


def _is_record(value: object) -> bool:
    """A frame, a body or a bare list of joints, but not a whole recording with a date and a name."""
    if isinstance(value, dict):
        keys = keys_of(value)
        if keys.frames:
            return False
        if keys.bodies or keys.joints or max(len(keys.by_joint), len(keys.columns)) >= MIN_JOINTS:
            return True
        if (keys.time or keys.frame) and keys.members:
            return True
    try:
        return joints_in(value) is not None
    except ValueError:
        return True  # Reading it will name the line.


class _Reader:
    def __init__(self, file: TextFile, settings: ReadingSettings) -> None:
        self._file, self._uses_times, self._written = file, not settings.rate, WrittenTimes(settings)
        self.timed = False
        self.time_unit: TimeUnit | None = None

    def bodies(self, record: Record) -> Iterator[Body]:
        try:
            body = names.slot(record.key or "")[0] or "1"
            yield from self._within(record.value, record.line, self._stamp_in_key(record), body)
        except (ValueError, OverflowError) as error:
            raise self._file.error(str(error), record.line) from None
        except RecursionError:
            raise self._file.error("it is nested too deeply", record.line) from None

    def _stamp_in_key(self, record: Record) -> float | None:
        """Frames may be keyed by their time, or else by their number."""
        keys = keys_of(record.value if isinstance(record.value, dict) else {})
        if not record.key or not record.key[0].isdigit() or (keys.time and self._uses_times):
            return None
        if record.key.isdecimal() and len(record.key) < 7:
            return None if keys.joints else float(record.key)
        return self._time("", record.key) if self._uses_times else None

    def _within(self, value: object, line: int, stamp: float | None, body: str) -> Iterator[Body]:
        """The bodies in or under `value`. Each takes its time and id from the nearest object that has one."""
        keys = keys_of(value if isinstance(value, dict) else {})
        state = ""
        if isinstance(value, dict):
            if keys.fresh and not value[keys.fresh]:
                return
            stamp = self._stamp(value, keys, stamp)
            body = str(value[keys.body])[:200] if keys.body and not keys.bodies else body
            state = names.squash(str(value[keys.tracked])[:100]) if keys.tracked else ""
        if (joints := joints_in(value)) is not None:
            if not state.endswith(_LOST):
                yield Body(line, stamp, body, joints)
            return
        found = False
        for name, member in _members(value, keys, body):
            for one in self._within(member, line, stamp, name):
                found = True
                yield one
        if keys.bodies and not found and stamp is not None:
            yield Body(line, stamp, "", {})

    def _stamp(self, value: dict[str, Any], keys: Keys, inherited: float | None) -> float | None:
        if keys.time and self._uses_times:
            return self._time(keys.time, value[keys.time])
        if keys.frame and not self.timed and isinstance(value[keys.frame], int | float):
            return float(value[keys.frame])
        return inherited

    def _time(self, key: str, value: Any) -> float:
        self.timed = True
        if not looks_dated(str(value)):
            try:
                seconds, self.time_unit = math.nan if value is None else float(value), names.time_unit(key)
                return seconds
            except ValueError:
                pass
        self.time_unit = "s"
        return self._written.seconds(str(value).strip())


def _members(value: object, keys: Keys, body: str) -> Iterator[tuple[str, object]]:
    """What in `value` may hold bodies, each with the id to use unless it has its own."""
    if isinstance(value, list):
        if value and isinstance(next(filter(None, value), None), list | dict):
            yield from ((str(place + 1), member) for place, member in enumerate(value))
    elif isinstance(value, dict) and keys.bodies:
        bodies = value[keys.bodies]
        yield from bodies.items() if isinstance(bodies, dict) and not _is_record(bodies) else [(body, bodies)]
    elif isinstance(value, dict):
        yield from ((names.slot(key)[0] or body, value[key]) for key in keys.members)
