"""Random changes to training clips and to their encodings. Each is off unless a recipe asks for it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from gatewatch.clips import Clip
from gatewatch.encoders.infrared_crop import Grey
from gatewatch.encoders.sequences import sample_at
from gatewatch.skeleton import Floats
from gatewatch_training.physique import Physique


@dataclass(frozen=True)
class Movement:
    """Changes to skeletons. Each number is the largest change, drawn uniformly."""

    turn: float = 0.0
    """Degrees about the vertical."""
    tilt: float = 0.0
    """Degrees about each level axis."""
    stretch: float = 0.0
    """Share of the size along each axis."""
    trim: float = 0.0
    """Share of the clip, cut from or added to each end."""
    warp: float = 0.0
    """Share by which the pace drifts."""
    offset: float = 0.0
    """Metres, the deviation of a shift that each joint keeps for the whole clip."""
    mirror: bool = False
    """Swap left and right half of the time."""
    physique: Physique | None = None

    def apply(self, clip: Clip, rng: np.random.Generator) -> Clip:
        angles = np.radians([self.tilt, self.tilt, self.turn]) * rng.uniform(-1, 1, 3)
        about_x, about_y, about_z = (cv2.Rodrigues(axis)[0] for axis in np.diag(angles))
        matrix = about_z @ about_y @ about_x * (1 + self.stretch * rng.uniform(-1, 1, 3))
        order = list(range(len(clip.joint_names)))
        if self.mirror and rng.random() < 0.5:
            matrix[:, 0] *= -1
            order = [clip.joint_names.index(_opposite(name)) for name in clip.joint_names]
        start, end = self.trim * rng.uniform(-1, 1, 2)
        progress = np.linspace(0, 1, len(clip.person))
        progress += self.warp * rng.uniform(-1, 1) * np.sin(np.pi * progress) / np.pi
        positions = (start + progress * (1 + end - start)) * (len(clip.person) - 1)
        offsets = rng.normal(0, self.offset, (len(order), 3))

        def moved(track: Floats) -> Floats:
            if self.physique:
                track = self.physique.apply(track, clip.joint_names, rng)
            timed = sample_at(track, positions) if self.trim or self.warp else track
            return (timed[:, order] @ matrix.T + offsets).astype(np.float32)  # type: ignore[no-any-return]

        return replace(
            clip, person=moved(clip.person), other=None if clip.other is None else moved(clip.other)
        )


@dataclass(frozen=True)
class Picture:
    """The SPMF paper's changes to its images."""

    crop: float = 0.0
    """The largest share cut from each side."""
    flip: float = 0.0
    """The chance of turning it upside down."""
    blur: float = 0.0
    """The chance of a Gaussian filter."""

    def apply(self, image: Floats, rng: np.random.Generator) -> Floats:
        """`[3, size, size]`."""
        size = image.shape[-1]
        top, bottom, left, right = rng.integers(0, round(self.crop * size) + 1, 4)
        changed = cv2.resize(image.transpose(1, 2, 0)[top : size - bottom, left : size - right], (size, size))
        if rng.random() < self.blur:
            changed = cv2.GaussianBlur(changed, (3, 3), rng.uniform(0.3, 1.0))
        if rng.random() < self.flip:
            changed = changed[::-1]
        return changed.transpose(2, 0, 1).astype(np.float32)


@dataclass(frozen=True)
class Video:
    """Changes to the infrared crop, the same in all its frames."""

    mirror: bool = False
    shift: float = 0.0
    """The largest zoom and shift, as a share of its size."""
    brightness: float = 0.0
    """The largest change, as a share of the full range."""

    def apply(self, frames: Grey, rng: np.random.Generator) -> Grey:
        """`[frames, size, size]`."""
        if self.mirror and rng.random() < 0.5:
            frames = frames[..., ::-1]
        if self.shift:
            size = frames.shape[-1]
            zoom, shift = self.shift * rng.uniform(-1, 1, (2, 2))
            matrix = np.column_stack([np.diag(1 + zoom), size * (shift - zoom) / 2])
            frames = np.stack([cv2.warpAffine(frame, matrix, (size, size)) for frame in frames])
        if self.brightness:
            gain = np.float32(1 + self.brightness * rng.uniform(-1, 1))
            frames = np.minimum(frames * gain, 255).astype(np.uint8)
        return frames


@dataclass(frozen=True)
class Augmentation:
    movement: Movement | None = None
    picture: Picture | None = None
    video: Video | None = None


def _opposite(joint: str) -> str:
    side, _, part = joint.partition("_")
    return {"left": f"right_{part}", "right": f"left_{part}"}.get(side, joint)
