"""Steps on a sequence of skeletons that several encoders share."""

from functools import lru_cache

import numpy as np

from gatewatch.skeleton import Floats


def sample_at(joints: Floats, positions: Floats) -> Floats:
    """`[frames, joints, 3]` interpolated at fractional frame numbers, held still beyond its ends."""
    positions = np.clip(positions, 0, len(joints) - 1)
    before, after = np.floor(positions).astype(int), np.ceil(positions).astype(int)
    share = (positions - before).astype(np.float32)[:, None, None]
    sampled: Floats = joints[before] + share * (joints[after] - joints[before])
    return sampled


def resample(joints: Floats, frames: int) -> Floats:
    return joints if len(joints) == frames else sample_at(joints, np.linspace(0, len(joints) - 1, frames))


def resample_by_travel(joints: Floats, frames: int, share: float) -> Floats:
    """With `share` of the frames spread evenly over the distance that the joints travel, not over time."""
    steps = np.sqrt(np.nansum(np.square(np.diff(joints, axis=0)), axis=(1, 2)))
    progress = np.cumsum([0, *steps]) / max(steps.sum(), 1e-6)
    progress = share * progress + (1 - share) * np.linspace(0, 1, len(joints))
    return sample_at(joints, np.interp(np.linspace(0, progress[-1], frames), progress, range(len(joints))))


def fill_unseen(joints: Floats) -> Floats:
    """`[frames, joints, 3]` with no NaN, for encodings that cannot say "unseen".

    A joint moves straight across a gap and is held before and after it is seen.
    One that is never seen sits at the middle of the others.
    """
    seen = np.isfinite(joints).all(-1)
    if seen.all():
        return joints
    ever = seen.any(0)
    if not ever.any():
        return np.zeros_like(joints)
    frame, joint = np.arange(len(joints))[:, None], np.arange(joints.shape[1])
    before = np.maximum.accumulate(np.where(seen, frame, -1))
    after = np.minimum.accumulate(np.where(seen, frame, len(joints))[::-1])[::-1]
    before, after = np.where(before < 0, after, before), np.where(after == len(joints), before, after)
    share = ((frame - before) / np.maximum(after - before, 1)).astype(np.float32)[..., None]
    start, end = (joints[index % len(joints), joint] for index in (before, after))
    filled: Floats = start + share * (end - start)
    filled[:, ~ever] = filled[:, ever].mean(1, keepdims=True)
    return filled


@lru_cache(maxsize=512)
def resizing(source: int, target: int) -> Floats:
    """The `[target, source]` matrix that resizes one axis: by area to shrink, linearly to stretch."""
    centres = (np.arange(target)[:, None] + 0.5) * source / target
    offsets = np.abs(np.arange(source) + 0.5 - centres)
    weights = np.clip((max(source / target, 1) + 1) / 2 - offsets, 0, 1)
    matrix: Floats = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    return matrix


def resize(image: Floats, size: int) -> Floats:
    """`[..., rows, columns]` to `[..., size, size]`."""
    return resizing(image.shape[-2], size) @ image @ resizing(image.shape[-1], size).T
