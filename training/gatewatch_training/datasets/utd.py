"""UTD-MHAD: 27 actions by 8 people, of whom the odd-numbered train. Depth video stands in for infrared."""

import re
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from gatewatch.errors import InputError
from gatewatch_training.datasets import DataSet, Example
from gatewatch_training.datasets.kinect import KINECT_1_JOINTS, box_round, read_video, upright_clip

CREDIT = "UTD-MHAD, by Chen Chen, Roozbeh Jafari and Nasser Kehtarnavaz; depth video in place of infrared."
FOCAL_LENGTH = 285.63
CENTRE = np.array([160, 120])


def read_utd(folder: Path, test: bool) -> DataSet:
    """`skeletons.npz` maps names like `a1_s1_t1` to `[frames, 20, 3]` mm; `<name>.mp4` is the video."""
    path = folder / "skeletons.npz"
    try:
        with np.load(path) as archive:
            takes = {name: archive[name] / 1000 for name in sorted(archive)}
    except (OSError, ValueError, BadZipFile) as error:
        raise InputError(path, f"cannot read UTD-MHAD's skeletons: {error}") from error
    examples = []
    for name, joints in takes.items():
        action, subject, _ = map(int, re.findall(r"\d+", name))
        if test == (subject % 2 == 0):
            joints[~joints.any(-1)] = np.nan
            box = box_round(CENTRE + FOCAL_LENGTH * joints[..., :2] * [1, -1] / joints[..., 2:])
            footage = partial(read_video, folder / f"{name}.mp4", box)
            # Not MSR Action3D's a01: transfer takes a name that two sets share for the same action.
            examples.append(
                Example(upright_clip([joints], KINECT_1_JOINTS), f"u{action:02}", f"s{subject}", footage)
            )
    return DataSet(examples, CREDIT, passages=False)
