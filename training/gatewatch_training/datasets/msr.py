"""MSR Action3D: 20 actions by 10 people, of whom the odd-numbered train."""

from pathlib import Path

import numpy as np

from gatewatch.errors import GatewatchError, InputError
from gatewatch.skeleton import Floats
from gatewatch_training.datasets import DataSet, Example
from gatewatch_training.datasets.kinect import KINECT_1_JOINTS, upright_clip

CREDIT = (
    "MSR Action3D, by Wanqing Li, Zhengyou Zhang and Zicheng Liu; skeletons by Jiang Wang and colleagues."
)
SUBSETS = {
    "AS1": (2, 3, 5, 6, 10, 13, 18, 20),
    "AS2": (1, 4, 7, 8, 9, 11, 12, 14),
    "AS3": (6, *range(14, 21)),
    "all": tuple(range(1, 21)),
}
LINES = (19, 2, 3, 6, 0, 7, 9, 11, 1, 8, 10, 12, 4, 13, 15, 17, 5, 14, 16, 18)
"""Where each of KINECT_1_JOINTS stands among a frame's 20 lines."""
RATE = 15.0


def read_msr(folder: Path, subset: str, test: bool) -> DataSet:
    """Only the clips named in `usable.txt`, where the folder has one."""
    if subset not in SUBSETS:
        raise GatewatchError(f"MSR Action3D has the protocols {', '.join(SUBSETS)}, and no {subset}")
    listing = folder / "usable.txt"
    usable = {line[:11] for line in listing.read_text().split()} if listing.exists() else None
    examples, skipped = [], []
    for path in sorted(folder.glob("a[0-9][0-9]_s[0-9][0-9]_e[0-9][0-9]_skeleton3D.txt")):
        action, subject = int(path.name[1:3]), int(path.name[5:7])
        if (
            action in SUBSETS[subset]
            and test == (subject % 2 == 0)
            and (not usable or path.name[:11] in usable)
        ):
            try:
                clip = upright_clip([_read_joints(path)], KINECT_1_JOINTS, RATE)
                examples.append(Example(clip, f"a{action:02}", f"s{subject:02}"))
            except InputError as error:
                skipped.append(str(error))
    return DataSet(examples, CREDIT, skipped, passages=False)


def _read_joints(path: Path) -> Floats:
    try:
        joints = np.array(path.read_bytes().split(), np.float32).reshape(-1, 20, 4)[:, LINES, :3]
    except ValueError as error:
        raise InputError(path, "not 20 lines a frame of x, y, z and confidence") from error
    # A frame of zeros is one in which the tracker saw nobody.
    seen: Floats = joints[joints.any((1, 2))]
    if not len(seen):
        raise InputError(path, "no skeleton in any frame")
    return seen
