"""NTU RGB+D, from its raw `.skeleton` files and `_ir.avi` videos."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from gatewatch.errors import GatewatchError, InputError
from gatewatch.readers.ntu import read_ntu_pixels, video_of
from gatewatch_training.datasets import DataSet, Example
from gatewatch_training.datasets.kinect import box_round, read_video, upright_clip
from gatewatch_training.datasets.trimmed import read_tracks

CREDIT = "NTU RGB+D, by Amir Shahroudy, Jun Liu, Tian-Tsong Ng and Gang Wang, ROSE Lab."
TRAINING_PEOPLE = (1, 2, 4, 5, 8, 9, 13, 14, 15, 16, 17, 18, 19, 25, 27, 28, 31, 34, 35, 38)
TEST_CAMERA = 1
NAME = re.compile(r"S\d{3}C(?P<camera>\d{3})P(?P<person>\d{3})R\d{3}(?P<action>A\d{3})")


def read_ntu(folder: Path, protocol: str, test: bool, infrared: bool) -> DataSet:
    """A sample with no skeleton, a damaged one, or no video where `infrared` needs it, is skipped."""
    if protocol not in ("cross-subject", "cross-view"):
        raise GatewatchError(f"NTU RGB+D has the protocols cross-subject and cross-view, and no {protocol}")
    examples, skipped = [], []
    for path in sorted(folder.rglob("*.skeleton")):
        if not (name := NAME.fullmatch(path.stem)):
            skipped.append(f"{path}: not named as SsssCcccPpppRrrrAaaa")
        elif test == _is_test(name, protocol):
            try:
                examples.append(_example(path, name, infrared))
            except InputError as error:
                skipped.append(str(error))
    return DataSet(examples, CREDIT, skipped, passages=False)


def _is_test(name: re.Match[str], protocol: str) -> bool:
    if protocol == "cross-view":
        return int(name["camera"]) == TEST_CAMERA
    return int(name["person"]) not in TRAINING_PEOPLE


def _example(path: Path, name: re.Match[str], infrared: bool) -> Example:
    tracks, joint_names = read_tracks(path)
    footage = None
    if infrared:
        if not (video := video_of(path)):
            raise InputError(path, "its infrared video is missing")
        pixels = read_ntu_pixels(path)
        box = box_round(np.concatenate([pixels[body] for body in tracks]))
        read_video(video, box, most=1)  # So that a damaged one is skipped now, not met in training.
        footage = partial(read_video, video, box)
    clip = upright_clip(list(tracks.values()), joint_names)
    return Example(clip, name["action"], f"P{name['person']}", footage)
