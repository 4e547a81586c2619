"""What the keys of a tracker's JSON mean, and which of its values are skeletons."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from operator import itemgetter
from typing import Any

from gatewatch.readers import names
from gatewatch.readers.loose import UNSEEN, Joints
from gatewatch.readers.trackers import JOINT_COUNTS
from gatewatch.readers.vectors import components

MIN_JOINTS = 8
MAX_KEYS = 1000
_JOINTS = ("jointpositions?|keypoints?(3d)?", "joints(3d|data)?", "skeleton")
_BODIES = ("bodies|bodylist|objectlist|skeletons|people|persons|users",)
_FRAMES = (".*frames(list|data)?|frame(list|data)",)
_CONFIDENCES = ("joints?(confidences?|confidencelevels?|states?)|confidencelevels?",)
_POSITION = ("(camera|world)?(space)?(position|pos|point)(3d)?|real|xyz", "value|v")
# Lists that have a value for each joint, but not its place before the camera.
_NOT_PLACES = re.compile("orient|rotat|quat|2d|local|bound|colou?r|depth|proj|covar|veloc|name|bone", re.I)


@dataclass(frozen=True, slots=True)
class Keys:
    """Of a frame or a body."""

    time: str | None
    frame: str | None
    body: str | None
    tracked: str | None
    fresh: str | None
    frames: str | None
    bodies: str | None
    joints: str | None
    confidences: str | None
    members: tuple[str, ...]
    """The keys of lists and objects that may be or hold skeletons."""
    columns: dict[str | int | None, dict[str, str]]
    """Keys such as `head_x`, by joint and then by field."""
    by_joint: dict[str, str | int]
    """Keys such as `SpineBase`."""


@dataclass(frozen=True, slots=True)
class _JointKeys:
    name: str | None
    position: str | None
    axes: tuple[str, ...]
    confidence: str | None


def keys_of(value: dict[str, Any]) -> Keys:
    return _keys(tuple(value), tuple(map(type, value.values())))


def joints_in(value: object) -> Joints | None:
    """The joints of a body, or of a bare list of them; None if `value` is neither."""
    if isinstance(value, list):
        return _listed(value) if _is_joint_list(value) else None
    if not isinstance(value, dict):
        return None
    keys = keys_of(value)
    if len(keys.columns) >= MIN_JOINTS:
        held = {joint: {field: value[key] for field, key in of.items()} for joint, of in keys.columns.items()}
        return {joint: _position(fields) for joint, fields in held.items() if joint is not None}
    if len(keys.by_joint) >= MIN_JOINTS:
        return {joint: _position(value[key]) for key, joint in keys.by_joint.items()}
    member = value[keys.joints] if keys.joints else None
    if isinstance(member, dict):
        labels = ((names.joint_named(key[:100]), joint) for key, joint in member.items())
        return {label: _position(joint) for label, joint in labels if label is not None} or None
    if member and isinstance(member[0], int | float) and len(member) / 3 in JOINT_COUNTS:
        member = [member[start : start + 3] for start in range(0, len(member), 3)]
    if not member or not _is_point(next(filter(None, member), None)):
        unnamed = (value[key] for key in keys.members if not key[-1:].isdigit() and key != keys.bodies)
        if not (member := next(filter(_is_joint_list, unnamed), None)):
            return None
    confidences = value[keys.confidences] if keys.confidences else None
    if isinstance(confidences, list) and len(confidences) == len(member):
        member = [joint if _is_seen(seen) else None for joint, seen in zip(member, confidences, strict=True)]
    return _listed(member)


def _is_joint_list(value: object) -> bool:
    """Under a key that does not say so, only its length or its joints' names can."""
    if not isinstance(value, list) or len(value) < MIN_JOINTS or not _is_point(value[0]):
        return False
    return len(value) in JOINT_COUNTS or (_label(value[0], 0) not in (0, "") and len(value) < 100)


def _is_point(value: object) -> bool:
    if isinstance(value, dict):
        keys = _joint_keys(tuple(value))
        return bool(keys.axes or keys.position) and not keys_of(value).joints
    if isinstance(value, list):
        return len(value) >= 3 and not isinstance(value[0], list | dict)
    return isinstance(value, str) and len(components(value)) >= 3


def _listed(joints: list[Any]) -> Joints:
    if all(type(joint) is list and len(joint) == 3 for joint in joints):  # The usual case, at speed.
        return dict(enumerate(joints))
    if (alike := _alike(joints)) is not None:
        return alike
    return {_label(joint, place): _position(joint) for place, joint in enumerate(joints)}


def _alike(joints: list[Any]) -> Joints | None:
    """The other usual case: objects that all have the first one's keys, and plain numbers under them."""
    keys = _joint_keys(tuple(joints[0]) if isinstance(joints[0], dict) else ())
    if not keys.axes or isinstance(joints[0][keys.axes[0]], str):
        return None
    try:
        places = list(map(itemgetter(*keys.axes), joints))
        if keys.confidence:
            states = map(itemgetter(keys.confidence), joints)
            places = [at if _is_seen(state) else UNSEEN for at, state in zip(places, states, strict=True)]
    except (KeyError, TypeError):
        return None
    return dict(zip(map(_label, joints, count()), places, strict=True) if keys.name else enumerate(places))


def _label(joint: object, place: int) -> str | int:
    if isinstance(joint, dict) and (key := _joint_keys(tuple(joint)).name):
        label = names.joint_named(str(joint[key])[:100])
        return "" if label is None else label
    return place


def _position(joint: Any) -> Any:
    while isinstance(joint, dict):
        keys = _joint_keys(tuple(joint))
        if keys.confidence and not _is_seen(joint[keys.confidence]):
            return UNSEEN
        if keys.axes:
            x, y, z = keys.axes
            joint = [joint[x], joint[y], joint[z]]
        elif keys.position:
            joint = joint[keys.position]
        else:
            raise ValueError("a joint lacks its x, y or z")
    if not joint:
        return UNSEEN
    joint = components(joint) if isinstance(joint, str) else joint
    if isinstance(joint, list) and joint and isinstance(joint[0], str):
        return [str(value).replace(",", ".") for value in joint[:3]]
    return joint[:3] if isinstance(joint, list) else joint


def _is_seen(state: object) -> bool:
    return (names.confidence(state) if isinstance(state, str) else state) != 0


@lru_cache(maxsize=256)
def _keys(keys: tuple[str, ...], types: tuple[type, ...]) -> Keys:
    kinds = dict(zip(keys[:MAX_KEYS], types, strict=False))
    containers = tuple(key for key, kind in kinds.items() if kind in (list, dict))
    scalars = tuple(key for key, kind in kinds.items() if kind not in (list, dict))
    columns: dict[str | int | None, dict[str, str]] = {}
    for key in scalars:
        if held := names.joint_field(key):
            columns.setdefault(held.joint, {}).setdefault(held.field, key)
    labels = {key: names.joint_named(key[:100]) for key in kinds}
    return Keys(
        time=_find(scalars, *names.TIME),
        frame=_find(scalars, *names.FRAME),
        body=_find(scalars, *names.BODY),
        tracked=_find(scalars, "(is)?tracked", "trackingstate"),
        fresh=_find(scalars, "isnew"),
        frames=_find(containers, *_FRAMES),
        bodies=_find(containers, *_BODIES),
        joints=_find(containers, *_JOINTS),
        confidences=_find(containers, *_CONFIDENCES),
        members=tuple(key for key in containers if not _NOT_PLACES.search(key)),
        columns=columns,
        by_joint={key: label for key, label in labels.items() if isinstance(label, str)},
    )


@lru_cache(maxsize=256)
def _joint_keys(keys: tuple[str, ...]) -> _JointKeys:
    keys = keys[:MAX_KEYS]
    held = ((names.joint_field(key), key) for key in reversed(keys))
    fields = {meaning.field: key for meaning, key in held if meaning and meaning.joint is None}
    return _JointKeys(
        name=_find(keys, *names.JOINT, "id|index|key"),
        position=_find(keys, *_POSITION),
        axes=tuple(fields[axis] for axis in "xyz") if fields.keys() >= set("xyz") else (),
        confidence=fields.get("confidence"),
    )


def _find(keys: tuple[str, ...], *patterns: str) -> str | None:
    index = names.find(patterns, keys)
    return None if index is None else keys[index]
