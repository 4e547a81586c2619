"""What windowing and inference publish. Each camera's messages keep their order through both."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import PlainSerializer, PlainValidator, TypeAdapter, with_config

from gatewatch.clips import CLIP_TIMES, Clip
from gatewatch.events import Passage, Verdict
from gatewatch.messages.wire import CHECKED, MAX_SECONDS, Label, Seconds, camera_key, opened, seal
from gatewatch.skeleton import CORE_JOINTS

MAX_PASSAGE_BYTES = 250_000  # Leaves room for its verdict.


def _unpack_clip(packed: Any) -> Clip:
    clip = Clip.unpack(packed)
    tracks = [clip.person] if clip.other is None else [clip.person, clip.other]
    if clip.joint_names[: len(CORE_JOINTS)] != CORE_JOINTS or {len(t) for t in tracks} != {len(CLIP_TIMES)}:
        raise ValueError(f"a passage's clip has {len(CLIP_TIMES)} frames and starts with the core joints")
    return clip


def _pack_clip(clip: Clip) -> bytes:
    return replace(clip, infrared=None).pack()


# Skeletons ride in the message, so that no alert depends on Redis. Infrared stays in the clip store.
SkeletonClip = Annotated[Clip, PlainValidator(_unpack_clip), PlainSerializer(_pack_clip)]


@with_config(CHECKED)
@dataclass(frozen=True, slots=True)
class CameraStatus:
    """A camera's health and clock. Every passage whose clip had closed by `until` came before it."""

    station: Label
    camera: Label
    until: Seconds
    captured: Seconds
    """The Unix time at which the camera reached `until`."""
    live: bool = False
    state: Literal["running", "silent", "ended"] = "running"
    """Unless it is running, its open passages have been closed too."""
    fault: str | None = None

    @property
    def key(self) -> str:
        return camera_key(self.station, self.camera)

    def pack(self) -> bytes:
        return seal("status", _STATUS.dump_python(self))


@with_config(CHECKED)
@dataclass(frozen=True, slots=True)
class PassageMessage:
    station: Label
    passage: Passage
    clip: SkeletonClip
    crossed: Seconds
    """The Unix time of the crossing, from which latency is counted."""
    live: bool = False

    @property
    def key(self) -> str:
        return camera_key(self.station, self.passage.camera)

    def pack(self) -> bytes:
        return seal("passage", _PASSAGE.dump_python(self))

    def judged(self, verdict: Verdict) -> "VerdictMessage":
        return VerdictMessage(self.station, verdict, self.clip, self.crossed, self.live)


@with_config(CHECKED)
@dataclass(frozen=True, slots=True)
class VerdictMessage:
    station: Label
    verdict: Verdict
    clip: SkeletonClip
    crossed: Seconds
    live: bool = False

    @property
    def key(self) -> str:
        return camera_key(self.station, self.verdict.passage.camera)

    def pack(self) -> bytes:
        return seal("verdict", _VERDICT.dump_python(self))


_STATUS = TypeAdapter(CameraStatus)
_PASSAGE = TypeAdapter(PassageMessage)
_VERDICT = TypeAdapter(VerdictMessage)


def unpack_passages(packed: bytes) -> PassageMessage | CameraStatus:
    """A message of the `passages` topic."""
    with opened(packed, "passage", "status", max_bytes=MAX_PASSAGE_BYTES) as fields:
        if fields["kind"] == "status":
            return _STATUS.validate_python(fields)
        message = _PASSAGE.validate_python(fields)
        _check(message.passage)
        return message


def unpack_verdicts(packed: bytes) -> VerdictMessage | CameraStatus:
    """A message of the `verdicts` topic."""
    with opened(packed, "verdict", "status") as fields:
        if fields["kind"] == "status":
            return _STATUS.validate_python(fields)
        message = _VERDICT.validate_python(fields)
        _check(message.verdict.passage)
        if not 0 <= message.verdict.confidence <= 1:
            raise ValueError("its confidence is not between 0 and 1")
        return message


def _check(passage: Passage) -> None:
    if not all(0 < len(name) <= 200 for name in (passage.id, passage.camera, passage.gate)):
        raise ValueError("a passage's id, camera and gate have 1 to 200 characters")
    if abs(passage.time) >= MAX_SECONDS:
        raise ValueError("a passage's time is not in seconds")
