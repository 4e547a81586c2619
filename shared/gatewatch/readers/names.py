"""What people call the joints, times and bodies in their files."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from gatewatch.readers.trackers import TRACKERS
from gatewatch.settings.reading import LengthUnit, TimeUnit

_SYNONYMS = {
    "pelvis": "spinebase basespine hipcenter hipcentre centerhip midhip hips",
    "spine_mid": "midspine spine spinemiddle",
    "spine_shoulder": "shouldercenter shouldercentre centershoulder shoulderspine",
    "spine_navel": "spinenaval navalspine navelspine",
    "spine_chest": "chestspine chest",
    "hand_tip": "fingertip",
    "thumb": "handthumb handthumb4",
    "index": "handindex1",
    "middle": "handmiddle4",
    "pinky": "handpinky1",
}
# Words that stand round a joint's name and add nothing.
_FILLER = re.compile(
    "k4abt|kinect|jointtype|jointid|joints?|keypoints?|skeleton|"
    "position|pos|location|camera(space)?|real|world|3d|coord(inate)?s?|axis"
)
_SLOT = re.compile(r"\s*(?:body|person|user|skeleton|player)[\W_]?(\d{1,20})(?!\d)(.*)", re.IGNORECASE)
_NUMBERED = re.compile(r"(?:j|p|kp|pt|point)?(\d{1,2})")
_FIELDS = {prefix + axis: axis for axis in "xyz" for prefix in ("", "p", "t")} | dict.fromkeys(
    ("c", "conf", "confidence", "confidencelevel", "score", "state", "trackingstate", "status", "tracked"),
    "confidence",
)
_LENGTH_UNITS: dict[str, LengthUnit] = {
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), "m"),
    **dict.fromkeys(("mm", "millimetres", "millimeters"), "mm"),
    "cm": "cm",
}
_LENGTH_SUFFIX = re.compile(rf"[\s_(\[/]({'|'.join(_LENGTH_UNITS)})[)\]]?\s*$", re.IGNORECASE)
_TIME_UNITS: tuple[tuple[TimeUnit, str], ...] = (
    ("100ns", "100ns"),
    ("ns", "ns|nsecs?|nano(s|secs?|seconds?)?"),
    ("us", "[uμ]s|[uμ]secs?|micro(s|secs?|seconds?)?"),
    ("ms", "ms|msecs?|milli(s|secs?|seconds?)?"),
    ("s", "secs?|seconds?"),
)

# Patterns for squashed names, the most telling first.
TIME = (
    "times?",
    "(?!.*start).*timestamp.*",
    "(?!.*start).*time.*",
    ".*stamp(secs?)?|t|ts|secs?|seconds|[mun]s|[mun]sec|milliseconds|microseconds|ticks|elapsed.*",
)
DATE = ("date|day",)
NANOSECONDS = (".*(nsecs?|nanosec(ond)?s?)",)
FRAME = ("frame(id|no|nr|num|number|idx|index|count)?", ".*seq")
BODY = (
    ".*track(ing)?id",
    "(body|person|user|skeleton|skel|player|object)(id)?",
    "id",
    "(body|person|user|skeleton|player)(idx|index|no|num|number)",
)
JOINT = (
    "(joint|keypoint)(name|type)",
    "(joint|keypoint)(id|idx|index|no|num|number)?|name|type|bone|landmark",
)


class JointField(NamedTuple):
    joint: str | int | None
    """Its name or number; None where the name is only an axis, as in a table with a row a joint."""
    field: str
    """x, y, z or confidence."""


@lru_cache(maxsize=4096)
def squash(name: str) -> str:
    """Only the letters and digits, in lower case."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def find(patterns: Iterable[str], names: Sequence[str]) -> int | None:
    """The index of the first of `names` to match the earliest pattern that any does."""
    squashed = [squash(name[:100]) for name in names]
    for pattern in map(re.compile, patterns):
        for index, name in enumerate(squashed):
            if pattern.fullmatch(name):
                return index
    return None


@lru_cache(maxsize=4096)
def joint_named(name: str) -> str | int | None:
    """`HipLeft`, `joint_left_hip` and `L hip` are all `left_hip`; `joint_12` is 12."""
    bare = _FILLER.sub("", squash(name))
    numbered = _NUMBERED.fullmatch(bare)
    return int(numbered[1]) if numbered else _spellings().get(bare)


@lru_cache(maxsize=4096)
def joint_field(name: str) -> JointField | None:
    """What a column such as `SpineBase_x`, `PELVIS (x)`, `x12` or `head_y_mm` holds."""
    bare = _FILLER.sub("", squash(_LENGTH_SUFFIX.sub("", name[:100])))
    if bare in _FIELDS:
        return JointField(None, _FIELDS[bare])
    for spelling, field in _FIELDS.items():
        for rest in (bare.removesuffix(spelling), bare.removeprefix(spelling)):
            if rest != bare and (joint := joint_named(rest)) is not None:
                return JointField(joint, field)
    return None


def slot(name: str) -> tuple[str, str]:
    """`Body2_Head_X` is `Head_X` of body 2. Most names have no such number, and stay whole."""
    parts = _SLOT.fullmatch(name)
    return (parts[1], parts[2]) if parts else ("", name)


def length_unit(name: str) -> LengthUnit | None:
    """The unit with which a column's name ends, if any."""
    suffix = _LENGTH_SUFFIX.search(name)
    return _LENGTH_UNITS.get(suffix[1].lower()) if suffix else None


def time_unit(name: str) -> TimeUnit | None:
    """The unit with which a time column's name ends, if any."""
    ending = re.split("time(?:stamp)?|stamp", squash(name))[-1]
    return next((unit for unit, pattern in _TIME_UNITS if re.fullmatch(f"(in)?({pattern})", ending)), None)


@lru_cache(maxsize=256)
def confidence(cell: str) -> float:
    """A confidence or tracking state as a number, 0 for unseen; NaN if it is neither."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        word = squash(cell)
    if word.endswith(("nottracked", "none", "false")):
        return 0
    return 1 if word.endswith(("tracked", "inferred", "low", "medium", "high", "true")) else math.nan


@cache
def _spellings() -> dict[str, str]:
    spellings = {}
    for joint in {name for tracker in TRACKERS.values() for name in tracker.native_names if name}:
        side, _, part = joint.partition("_")
        marks = (side, side[0]) if side in ("left", "right") else ("",)
        part = part if marks[0] else joint
        for word in (squash(part), *_SYNONYMS.get(part, "").split()):
            for mark in marks:
                spellings[mark + word] = spellings[word + mark] = joint
    return spellings
