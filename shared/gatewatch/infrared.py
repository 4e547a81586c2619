"""Infrared as it leaves the camera's host: cropped, tone-mapped and compressed."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

Box = tuple[int, int, int, int]
"""Left, top, right, bottom, in the sensor's pixels."""


@dataclass(frozen=True, slots=True)
class InfraredFrame:
    time: float
    image: bytes
    """8-bit grey, as JPEG or PNG."""
    box: Box
    """The part of the sensor's view that `image` shows, at any scale."""
    bodies: Mapping[str, Box]
    """The box round each body's seen joints, by the tracker's id."""
    rendered: bool = False
    """Drawn by the simulator, not seen by a camera."""


@dataclass(frozen=True, slots=True)
class InfraredClip:
    frames: tuple[InfraredFrame, ...]
    """At least one, in time order, on the recording's clock."""
    box: Box
    """One box round every joint of the clip's people in all of its frames, with no margin."""

    @property
    def rendered(self) -> bool:
        return self.frames[0].rendered


def enclosing(boxes: Iterable[Box]) -> Box:
    left, top, right, bottom = zip(*boxes, strict=True)
    return min(left), min(top), max(right), max(bottom)


def infrared_clip(frames: Iterable[InfraredFrame], bodies: Collection[str]) -> InfraredClip | None:
    """The frames that show any of `bodies`, or None if none does."""
    showing = tuple(frame for frame in frames if any(body in frame.bodies for body in bodies))
    if not showing:
        return None
    boxes = (frame.bodies[body] for frame in showing for body in bodies if body in frame.bodies)
    return InfraredClip(showing, enclosing(boxes))
