"""The few seconds of movement that a model reads."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from typing import Self

import msgpack
import numpy as np

from gatewatch.errors import GatewatchError
from gatewatch.infrared import InfraredClip, InfraredFrame
from gatewatch.skeleton import CORE_JOINTS, Floats

FORMAT_VERSION = 1
RATE = 15.0
CLIP_TIMES = np.arange(-24, 8) / RATE
"""When a passage's clip is sampled, in seconds from the crossing."""
CROSSING_FRAME = int(np.searchsorted(CLIP_TIMES, 0))


@dataclass(frozen=True, slots=True)
class Clip:
    """One person's movement, z up, in metres.

    A passage's clip is sampled at CLIP_TIMES in the gate's frame: the origin is on the floor under the
    middle of the barrier, and the person travels towards +y. A data set's clip may have any length.
    """

    person: Floats
    """`[frames, joints, 3]`, float32, NaN where unseen."""
    other: Floats | None = None
    """The nearest other person, likewise."""
    joint_names: tuple[str, ...] = CORE_JOINTS
    rate: float = RATE
    barrier_height: float = 0.9
    infrared: InfraredClip | None = None

    def select(self, joint_names: Iterable[str]) -> Self:
        """Only these joints, in this order."""
        names = tuple(joint_names)
        if names == self.joint_names:
            return self
        if missing := [name for name in names if name not in self.joint_names]:
            raise GatewatchError(f"the clip lacks the joints {', '.join(missing)}")
        picked = [self.joint_names.index(name) for name in names]
        other = None if self.other is None else self.other[:, picked]
        return replace(self, person=self.person[:, picked], other=other, joint_names=names)

    def pack(self) -> bytes:
        """The clip as versioned msgpack, for the clip store, evidence and exported data sets."""
        tracks = [self.person] if self.other is None else [self.person, self.other]
        packed: bytes = msgpack.packb(
            {
                "version": FORMAT_VERSION,
                "joint_names": self.joint_names,
                "rate": self.rate,
                "barrier_height": self.barrier_height,
                "tracks": [track.astype("<f4", copy=False).tobytes() for track in tracks],
                "infrared": self.infrared and astuple(self.infrared),
            }
        )
        return packed

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        try:
            fields = msgpack.unpackb(packed, use_list=False)
            if fields["version"] != FORMAT_VERSION:
                raise GatewatchError(f"the clip has format {fields['version']!r}, from a newer Gatewatch")
            names, infrared = fields["joint_names"], fields["infrared"]
            person, *others = (np.frombuffer(t, "<f4").reshape(-1, len(names), 3) for t in fields["tracks"])
            if infrared:
                infrared = InfraredClip(tuple(InfraredFrame(*frame) for frame in infrared[0]), infrared[1])
            other = others[0] if others else None
            return cls(person, other, names, float(fields["rate"]), float(fields["barrier_height"]), infrared)
        except (ValueError, TypeError, LookupError, msgpack.UnpackException) as error:
            raise GatewatchError(f"the clip is damaged: {error!r}") from error
