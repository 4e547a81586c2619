"""Shrinks infrared on the camera's host, where the raw picture and everyone far from a gate stay."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gatewatch.infrared import Box, InfraredFrame, enclosing
from gatewatch.settings.source import InfraredSettings
from gatewatch.site import Gate
from gatewatch.skeleton import Floats

Image = NDArray[np.unsignedinteger[Any]]
"""`[height, width]`: a sensor's 16-bit readings, or 8-bit grey that has its tone curve already."""

REACH_ALONG = 2.5  # Metres that a brisk walker covers between a clip's start and the crossing.
REACH_ACROSS = 0.8  # Metres beyond a lane's sides.
MARGIN = 24  # Pixels round the joints: FUSION's 20, and a little for movement.


class InfraredEncoder:
    """One camera's infrared. Ask for each frame's `subjects`; `encode` a picture only if there are any."""

    def __init__(
        self, gates: Sequence[Gate] | None, settings: InfraredSettings, rendered: bool = False
    ) -> None:
        """With `gates` None, as before a camera is calibrated, everyone in view is pictured."""
        self._settings, self._rendered, self._everyone = settings, rendered, gates is None
        gates = gates or ()
        self._centres = np.array([complex(*gate.centre) for gate in gates])
        self._turns = np.array([complex(*gate.entry).conjugate() for gate in gates])
        self._half_widths = np.array([gate.width / 2 + REACH_ACROSS for gate in gates])
        self._slot = -math.inf

    def due(self, time: float) -> bool:
        return self._settings.rate > 0 and self._slot_of(time) != self._slot

    def subjects(self, time: float, joints: Floats) -> list[int]:
        """Which of one frame's `[bodies, joints, 3]`, in the station frame, to picture now."""
        if not self.due(time):
            return []
        self._slot = self._slot_of(time)
        if self._everyone:
            return list(range(len(joints)))
        places = (joints[..., 0, None] + 1j * joints[..., 1, None] - self._centres) * self._turns
        near = (np.abs(places.real) < REACH_ALONG) & (np.abs(places.imag) < self._half_widths)
        return np.flatnonzero(near.any(axis=(1, 2))).tolist()

    def encode(self, time: float, image: Image, pixels: Mapping[str, Floats]) -> InfraredFrame | None:
        """`pixels` has each subject's `[joints, 2]` as x, y, NaN where unseen. None if nobody is in view."""
        height, width = image.shape
        bodies = {body: box for body, at in pixels.items() if (box := _box_round(at, width, height))}
        if not bodies:
            return None
        left, top, right, bottom = enclosing(bodies.values())
        left, top = max(left - MARGIN, 0), max(top - MARGIN, 0)
        right, bottom = min(right + MARGIN, width), min(bottom + MARGIN, height)
        crop: Any = image[top:bottom, left:right]
        if crop.dtype != np.uint8:
            crop = _tone_curve(self._settings.white).take(crop)
        if (scale := self._settings.size / max(crop.shape)) < 1:
            size = [max(round(side * scale), 1) for side in reversed(crop.shape)]
            crop = cv2.resize(crop, size, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR)
        _, jpeg = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, self._settings.quality])
        return InfraredFrame(time, jpeg.tobytes(), (left, top, right, bottom), bodies, self._rendered)

    def _slot_of(self, time: float) -> int:
        # The nudge keeps frames that fall on a slot's edge from landing either side by rounding.
        return math.floor(time * self._settings.rate + 1e-3)


@cache
def _tone_curve(white: int) -> NDArray[np.uint8]:
    """Fixed, since scaling by each frame's range lets one reflection black it out.

    Readings fall with the square of distance, so the square root keeps far people visible.
    """
    return np.round(255 * np.sqrt(np.minimum(np.arange(65_536) / white, 1))).astype(np.uint8)


def _box_round(pixels: Floats, width: int, height: int) -> Box | None:
    seen = [(x, y) for x, y in pixels.tolist() if 0 <= x < width and 0 <= y < height]
    if not seen:
        return None
    xs, ys = zip(*seen, strict=True)
    return int(min(xs)), int(min(ys)), int(max(xs)) + 1, int(max(ys)) + 1
