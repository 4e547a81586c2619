"""What the research data sets, all recorded with a Kinect, have in common."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from gatewatch.clips import Clip
from gatewatch.errors import InputError
from gatewatch.infrared import Box, InfraredClip, InfraredFrame
from gatewatch.skeleton import Floats
from gatewatch_training.datasets.trimmed import LONGEST

KINECT_1_JOINTS = (
    *("head", "neck", "spine_mid", "pelvis"),
    *(f"{side}_{part}" for side in ("left", "right") for part in ("shoulder", "elbow", "wrist", "hand")),
    *(f"{side}_{part}" for side in ("left", "right") for part in ("hip", "knee", "ankle", "foot")),
)
KINECT_2_JOINTS = (
    *KINECT_1_JOINTS,
    *("upper_neck", "left_hand_tip", "left_thumb", "right_hand_tip", "right_thumb"),
)
RATE = 30.0


def upright_clip(tracks: Sequence[Floats], joint_names: tuple[str, ...], rate: float = RATE) -> Clip:
    """One or two tracks in a Kinect's axes (x left, y up, z forward), turned so that z is up."""
    person, *others = ((track[..., [0, 2, 1]] * [-1, 1, 1]).astype(np.float32) for track in tracks)
    return Clip(person, others[0] if others else None, joint_names, rate)


def box_round(pixels: Floats) -> Box:
    """Round every seen `[..., 2]` pixel."""
    flat = pixels.reshape(-1, 2)
    (left, top), (right, bottom) = np.nanmin(flat, 0), np.nanmax(flat, 0)
    return int(left), int(top), int(right) + 1, int(bottom) + 1


def read_video(path: Path, box: Box, most: int = LONGEST) -> InfraredClip:
    """A video's frames in grey, with the box round its people."""
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    frames: list[InfraredFrame] = []
    while len(frames) < most and (picture := capture.read()[1]) is not None:
        height, width = picture.shape[:2]
        # Uncompressed, since the frames are about to be cropped and dropped.
        image = cv2.imencode(".pgm", cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))[1].tobytes()
        frames.append(InfraredFrame(len(frames) / RATE, image, (0, 0, width, height), {}))
    capture.release()
    if not frames:
        raise InputError(path, "this video is missing or cannot be read")
    return InfraredClip(tuple(frames), box)
