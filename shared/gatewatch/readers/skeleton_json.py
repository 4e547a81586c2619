"""Skeletons as JSON: Azure Kinect's offline processor, ZED's export, Kinect v2 recorders and their like."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

from gatewatch.readers import names
from gatewatch.readers.assembly import Source
from gatewatch.readers.json_stream import JsonStream, Record
from gatewatch.readers.loose import UNSEEN, Body, loose_source
from gatewatch.readers.text import TextFile
from gatewatch.readers.times import WrittenTimes
from gatewatch.settings.reading import ReadingSettings, TimeUnit

MIN_JOINTS = 8
MAX_KEYS = 1000
_JOINTS = ("jointpositions?|keypoints?(3d)?", "joints(3d|data)?", "skeleton")
_BODIES = ("bodies|bodylist|objectlist|skeletons|people|persons|users",)
_CONFIDENCES = ("joints?(confidences?|confidencelevels?|states?)|confidencelevels?",)
_POSITION = ("(camera|world)?(space)?(position|pos|point)(3d)?|real|xyz",)


@dataclass(frozen=True, slots=True)
class _Keys:
    """What the keys of an object mean."""

    time: str | None
    frame: str | None
    body: str | None
    bodies: str | None
    joints: str | None
    confidences: str | None
    tracked: str | None
    position: str | None
    joint_name: str | None
    fields: dict[str | int | None, dict[str, str]]
    """The keys such as `cameraX` or `head_x`, by joint and then by field."""
    is_joint_map: bool


@lru_cache(maxsize=256)
def _keys(keys: tuple[str, ...]) -> _Keys:
    keys = keys[:MAX_KEYS]

    def find(*patterns: str) -> str | None:
        index = names.find(patterns, keys)
        return None if index is None else keys[index]

    fields: dict[str | int | None, dict[str, str]] = {}
    for key in keys:
        if held := names.joint_field(key):
            fields.setdefault(held.joint, {}).setdefault(held.field, key)
    return _Keys(
        time=find(*names.TIME),
        frame=find(*names.FRAME),
        body=find(*names.BODY),
        bodies=find(*_BODIES),
        joints=find(*_JOINTS),
        confidences=find(*_CONFIDENCES),
        tracked=find("(is)?tracked", "trackingstate"),
        position=find(*_POSITION),
        joint_name=find(*names.JOINT, "id|index"),
        fields=fields,
        is_joint_map=sum(isinstance(names.joint_named(key[:100]), str) for key in keys) >= MIN_JOINTS,
    )


def read_json(file: TextFile, settings: ReadingSettings) -> Source:
    reader = _Reader(file, settings)
    bodies = chain.from_iterable(map(reader.bodies, JsonStream(file, _is_record).records()))
    first = next(bodies, None)
    if first is None:
        raise file.error("no skeletons found: expected bodies with joints, joint_positions or keypoint")
    return loose_source(file, "json", chain([first], bodies), settings, reader.timed, reader.time_unit)


def _is_record(value: dict[str, Any]) -> bool:
    keys = _keys(tuple(value))
    return bool(keys.bodies or keys.joints or keys.is_joint_map or len(keys.fields) >= MIN_JOINTS) or (
        keys.time is not None and any(isinstance(member, list | dict) for member in value.values())
    )


class _Reader:
    def __init__(self, file: TextFile, settings: ReadingSettings) -> None:
        self._file, self._uses_times, self._written = file, not settings.rate, WrittenTimes(settings)
        self.timed = False
        self.time_unit: TimeUnit | None = None

    def bodies(self, record: Record) -> Iterator[Body]:
        try:
            stamp = None
            keys = _keys(tuple(record.value))
            if record.key and record.key[:1].isdigit() and not (keys.time and self._uses_times):
                # Frames keyed by their time, or else by their number.
                if record.key.isdecimal() and len(record.key) < 7:
                    stamp = None if keys.joints else float(record.key)
                elif self._uses_times:
                    stamp = self._time("", record.key)
            yield from self._within(record.value, record.line, stamp, "1")
        except (ValueError, OverflowError) as error:
            raise self._file.error(str(error), record.line) from None
        except RecursionError:
            raise self._file.error("it is nested too deeply", record.line) from None

    def _within(self, value: object, line: int, stamp: float | None, body: str) -> Iterator[Body]:
        """The bodies in or under `value`. Each takes its time and id from the nearest object that has one."""
        if isinstance(value, list):
            for place, member in enumerate(value):
                if isinstance(member, dict):
                    yield from self._within(member, line, stamp, str(place + 1))
        if not isinstance(value, dict):
            return
        keys = _keys(tuple(value))
        if keys.time and self._uses_times and not isinstance(value[keys.time], list | dict):
            stamp = self._time(keys.time, value[keys.time])
        elif keys.frame and not self.timed and isinstance(value[keys.frame], int | float):
            stamp = float(value[keys.frame])
        body = str(value[keys.body])[:200] if keys.body else body

        joints = _joints(value, keys)
        if joints is not None:
            # ZED goes on predicting a body that it has lost.
            if not keys.tracked or value[keys.tracked] not in (False, "SEARCHING", "TERMINATE"):
                yield Body(line, stamp, body, joints)
            return
        found = False
        for member in [value[keys.bodies]] if keys.bodies else value.values():
            by_id = (
                member
                if keys.bodies and isinstance(member, dict) and not _is_record(member)
                else {body: member}
            )
            for name, inner in by_id.items():
                for one in self._within(inner, line, stamp, name):
                    found = True
                    yield one
        if keys.bodies and not found and stamp is not None:
            yield Body(line, stamp, "", {})

    def _time(self, key: str, value: Any) -> float:
        self.timed = True
        try:
            seconds = math.nan if value is None else float(value)
            self.time_unit = names.time_unit(key)
        except ValueError:
            seconds, self.time_unit = self._written.seconds(value.strip()), "s"
        return seconds


def _joints(body: dict[str, Any], keys: _Keys) -> dict[str | int, Any] | None:
    """Each joint's position by its name or number, or None if `body` is no body."""
    if len(keys.fields) >= MIN_JOINTS:
        return {joint: _from_fields(body, held) for joint, held in keys.fields.items() if joint is not None}
    joints = body if keys.is_joint_map else body[keys.joints] if keys.joints else None
    if isinstance(joints, dict):
        pairs = ((names.joint_named(key[:100]), joint) for key, joint in joints.items())
        return {label: _position(joint) for label, joint in pairs if label is not None} or None
    if not isinstance(joints, list) or not joints:
        return None
    if isinstance(joints[0], dict) and _is_record(joints[0]):
        return None
    confidences = body[keys.confidences] if keys.confidences else None
    if isinstance(confidences, list) and len(confidences) == len(joints):
        joints = [joint if seen != 0 else None for joint, seen in zip(joints, confidences, strict=True)]
    return {_label(joint, place): _position(joint) for place, joint in enumerate(joints)}


def _label(joint: object, place: int) -> str | int:
    if isinstance(joint, dict) and (key := _keys(tuple(joint)).joint_name):
        label = names.joint_named(str(joint[key])[:100])
        return "" if label is None else label
    return place


def _position(joint: object) -> Any:
    if isinstance(joint, list):
        return joint[:3] if joint else UNSEEN
    if not isinstance(joint, dict):
        return UNSEEN if joint is None else joint
    keys = _keys(tuple(joint))
    fields = keys.fields.get(None, {})
    if keys.position and "x" not in fields:
        return _position(joint[keys.position]) if _is_seen(joint, fields) else UNSEEN
    return _from_fields(joint, fields)


def _from_fields(values: dict[str, Any], fields: dict[str, str]) -> Any:
    if not _is_seen(values, fields):
        return UNSEEN
    try:
        return values[fields["x"]], values[fields["y"]], values[fields["z"]]
    except KeyError as axis:
        raise ValueError(f"a joint has no {axis.args[0]}") from None


def _is_seen(values: dict[str, Any], fields: dict[str, str]) -> bool:
    state = values[fields["confidence"]] if "confidence" in fields else 1
    return bool((names.confidence(state) if isinstance(state, str) else state) != 0)
