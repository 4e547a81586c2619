"""What ingest publishes."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, with_config

from gatewatch.frames import Frames
from gatewatch.infrared import InfraredFrame
from gatewatch.messages.wire import CHECKED, MAX_SECONDS, Count, Label, Seconds, camera_key, opened, seal
from gatewatch.skeleton import CORE_JOINTS
from gatewatch.tracking import MAX_BODIES

MAX_JOINTS = 128
MAX_METRES = 100_000
MAX_INFRARED_FRAMES = 200


class _SkeletonFields(BaseModel):
    model_config = CHECKED

    station: Label
    camera: Label
    run: Label
    sequence: Count
    captured: Seconds
    live: bool = False
    last: bool = False
    until: Seconds
    times: bytes
    bodies: list[Label]
    joints: bytes
    extra_joints: tuple[Label, ...] = Field((), max_length=MAX_JOINTS - len(CORE_JOINTS))


@dataclass(frozen=True, slots=True)
class SkeletonMessage:
    station: str
    camera: str
    run: str
    """New each time that the camera is opened."""
    sequence: int
    """Counts the run's messages from 0, dropped ones too, so that a gap shows."""
    frames: Frames
    """In the station frame; empty when nobody is there."""
    captured: float
    """The Unix time at which the camera, or the replay, reached `frames.until`."""
    live: bool = False
    """The frames' times are Unix times that keep pace with the clock on the wall."""
    last: bool = False
    """The recording ends here."""

    @property
    def key(self) -> str:
        return camera_key(self.station, self.camera)

    def pack(self) -> bytes:
        frames = self.frames
        fields = {
            "station": self.station,
            "camera": self.camera,
            "run": self.run,
            "sequence": self.sequence,
            "captured": self.captured,
            "live": self.live,
            "last": self.last,
            "until": float(frames.until),
            "times": frames.times.astype("<f8", copy=False).tobytes(),
            "bodies": list(frames.bodies),
            "joints": frames.joints.astype("<f4", copy=False).tobytes(),
            "extra_joints": frames.joint_names[len(CORE_JOINTS) :],
        }
        return seal("skeletons", fields)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        with opened(packed, "skeletons") as fields:
            sent = _SkeletonFields.model_validate(fields)
            frames = _frames(sent)
        return cls(
            sent.station, sent.camera, sent.run, sent.sequence, frames, sent.captured, sent.live, sent.last
        )


def _frames(sent: _SkeletonFields) -> Frames:
    rows, names = len(sent.bodies), CORE_JOINTS + sent.extra_joints
    if len(sent.times) != rows * 8 or len(sent.joints) != rows * len(names) * 12:
        raise ValueError(f"times and joints do not hold {rows} rows of {len(names)} joints")
    times = np.frombuffer(sent.times, "<f8")
    joints = np.frombuffer(sent.joints, "<f4").reshape(rows, len(names), 3)
    if rows:
        listed = times.tolist()  # For a few rows, plain Python is quicker than NumPy.
        if not all(map(float.__le__, [-MAX_SECONDS, *listed], [*listed, sent.until])):
            raise ValueError("its times are out of order, or later than `until`")
        if any(map(float.__eq__, listed, listed[MAX_BODIES:])):
            raise ValueError(f"a frame has more than {MAX_BODIES} bodies")
        if np.count_nonzero(np.abs(joints) > MAX_METRES):
            raise ValueError(f"a joint is over {MAX_METRES:,} m away; an unseen joint is NaN")
    return Frames(times, sent.bodies, joints, sent.until, names)


@with_config(CHECKED)
@dataclass(frozen=True, slots=True)
class InfraredMessage:
    station: Label
    camera: Label
    run: Label
    sequence: Count
    """Counted apart from the skeletons'."""
    frames: Annotated[tuple[InfraredFrame, ...], Field(min_length=1, max_length=MAX_INFRARED_FRAMES)]

    @property
    def key(self) -> str:
        return camera_key(self.station, self.camera)

    def pack(self) -> bytes:
        return seal("infrared", _INFRARED.dump_python(self))

    @staticmethod
    def unpack(packed: bytes) -> "InfraredMessage":
        with opened(packed, "infrared") as fields:
            message = _INFRARED.validate_python(fields)
            if any(abs(frame.time) >= MAX_SECONDS for frame in message.frames):
                raise ValueError("a frame's time is not in seconds")
            return message


_INFRARED = TypeAdapter(InfraredMessage)
