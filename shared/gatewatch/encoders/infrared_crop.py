"""FUSION's infrared input: a few frames, cropped to one still box round the clip's people."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gatewatch.errors import GatewatchError
from gatewatch.infrared import InfraredClip, InfraredFrame, enclosing

Grey = NDArray[np.uint8]


@dataclass(frozen=True)
class InfraredCrop:
    frames: int = 20
    """The paper's T."""
    size: int = 112
    crop: bool = True
    """Without, the model sees all that the frames show."""
    margin: int = 20
    """Sensor pixels round the skeletons."""

    def encode(self, video: InfraredClip) -> Grey:
        """`[frames, size, size]`. Only the sampled frames are decoded."""
        return self.cropped(video, self.sample(len(video.frames)))

    def sample(self, available: int, rng: np.random.Generator | None = None) -> NDArray[np.intp]:
        """One frame from each of T equal windows: at random in training, else the middle one."""
        within = rng.random(self.frames) if rng else 0.5
        return ((np.arange(self.frames) + within) * available / self.frames).astype(np.intp)

    def cropped(self, video: InfraredClip, indices: NDArray[np.intp]) -> Grey:
        if self.crop:
            box = np.add(video.box, self.margin * np.array([-1, -1, 1, 1]))
        else:
            box = np.array(enclosing(frame.box for frame in video.frames))
        distinct, repeats = np.unique(indices, return_inverse=True)
        return np.stack([self._squashed(video.frames[index], box) for index in distinct])[repeats]

    def _squashed(self, frame: InfraredFrame, box: NDArray[np.intp]) -> Grey:
        """The part of `frame` inside `box`, with zeros where the frame does not reach."""
        import cv2

        image = (
            cv2.imdecode(np.frombuffer(frame.image, np.uint8), cv2.IMREAD_GRAYSCALE) if frame.image else None
        )
        if image is None:
            raise GatewatchError(f"the infrared frame at {frame.time:.2f} s is damaged")
        shown, wanted = np.reshape(frame.box, (2, 2)), box.reshape(2, 2)
        overlap = np.clip(shown, *wanted)
        left, top, right, bottom = _pixels(overlap, shown, image.shape[::-1])
        part = image[top:bottom, left:right]
        left, top, right, bottom = _pixels(overlap, wanted, (self.size, self.size))
        squashed = np.zeros((self.size, self.size), np.uint8)
        if part.size and right > left and bottom > top:
            size = (right - left, bottom - top)
            squashed[top:bottom, left:right] = cv2.resize(part, size, interpolation=cv2.INTER_AREA)
        return squashed


def _pixels(corners: NDArray[np.intp], view: NDArray[np.intp], size: tuple[int, ...]) -> list[int]:
    """Where two corners on the sensor fall in an image of `size` that shows `view`."""
    shares = np.clip((corners - view[0]) / np.maximum(view[1] - view[0], 1), 0, 1)
    pixels: list[int] = np.rint(shares * size).astype(int).ravel().tolist()
    return pixels
