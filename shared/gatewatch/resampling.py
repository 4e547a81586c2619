"""Puts a track, recorded at any rate and with holes, on a clip's even clock."""

import numpy as np

from gatewatch.skeleton import Floats

BRIDGE = 0.3
"""The longest hole that is filled in, in seconds. A longer one could hide a whole jump, so it stays NaN."""
_HOLD = 0.075  # Half a frame at the slowest supported rate.


def resample(times: Floats, joints: Floats, at: Floats) -> Floats:
    """`[frames, joints, 3]` seen at `times` to `[len(at), joints, 3]`, each joint interpolated alone."""
    count, width = joints.shape[:2]
    index = np.arange(1, count + 1)[:, None]
    seen = np.isfinite(joints.sum(axis=2))
    # Row 0 and the row after the last stand for "never seen", infinitely long ago and far ahead.
    clock = np.concatenate([[-1e18], times, [1e18]])
    padded = np.zeros((count + 2, width, 3), np.float32)
    padded[1:-1] = joints
    latest, soonest = np.zeros((count + 2, width), int), np.full((count + 2, width), count + 1)
    latest[1:-1] = np.maximum.accumulate(np.where(seen, index, 0))
    soonest[1:-1] = np.minimum.accumulate(np.where(seen, index, count + 1)[::-1])[::-1]

    slot = np.searchsorted(times, at, side="right")
    before, after = latest[slot], soonest[slot + 1]
    waited, ahead = at[:, None] - clock[before], clock[after] - at[:, None]
    bridged = waited + ahead <= BRIDGE
    weight = np.where(bridged, waited / (waited + ahead), waited > ahead).astype(np.float32)
    weight[~bridged & (np.minimum(waited, ahead) > _HOLD)] = np.nan
    start, end = padded[before, np.arange(width)], padded[after, np.arange(width)]
    sampled: Floats = start + weight[..., None] * (end - start)
    return sampled
