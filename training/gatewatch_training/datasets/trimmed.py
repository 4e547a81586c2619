"""A short recording that somebody has already cut to one action, as a clip."""

from pathlib import Path

import numpy as np

from gatewatch.errors import InputError
from gatewatch.frames import Frames
from gatewatch.readers import read_recording
from gatewatch.skeleton import Floats

LONGEST = 2000
"""Frames. A longer file is a recording, which needs a site and a table of labels."""


def read_tracks(path: Path) -> tuple[dict[str, Floats], tuple[str, ...]]:
    """The two bodies that move most, as `[frames, joints, 3]` in the camera's axes, and the joints' names.

    Going by movement keeps out the furniture that trackers take for people.
    """
    runs = []
    for run in read_recording(path):
        runs.append(run)
        if len(np.unique(np.concatenate([run.times for run in runs]))) > LONGEST:
            raise InputError(path, f"longer than a clip's limit of {LONGEST} frames; use --site and --labels")
    frames = Frames.join(runs)
    times, frame = np.unique(frames.times, return_inverse=True)
    if len(times) < 2:
        raise InputError(path, "fewer than two frames show anybody")
    bodies = np.array(frames.bodies)
    rows = {body: bodies == body for body in dict.fromkeys(frames.bodies)}
    movement = {body: _movement(frames.joints[own]) for body, own in rows.items()}
    tracks = {}
    for body in sorted(rows, key=movement.__getitem__, reverse=True)[:2]:
        tracks[body] = np.full((len(times), *frames.joints.shape[1:]), np.nan, np.float32)
        tracks[body][frame[rows[body]]] = frames.joints[rows[body]]
    return tracks, frames.joint_names


def _movement(joints: Floats) -> float:
    return float(np.ma.masked_invalid(joints).std(0).filled(0).sum() * len(joints))
