"""NTU RGB+D's `.skeleton` files, and the infrared video that goes with each."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gatewatch.errors import InputError
from gatewatch.infrared import InfraredFrame
from gatewatch.readers.assembly import MAX_BODIES, Rows, Source
from gatewatch.readers.text import TextFile
from gatewatch.readers.trackers import KINECT_V2
from gatewatch.settings.reading import ReadingSettings
from gatewatch.settings.source import InfraredSettings

RATE = 30
JOINTS = len(KINECT_V2.native_names)
BLOCK_FRAMES = 500
_VALUES = 12
_POSITION, _PIXEL, _STATE = slice(0, 3), slice(3, 5), 11


class _Frame(NamedTuple):
    line: int
    bodies: dict[str, NDArray[np.float64]]
    """Each body's `[joints, values]`."""


def read_ntu(file: TextFile, settings: ReadingSettings) -> Source:
    rows = _rows(file, settings.rate or RATE)
    return Source("ntu skeleton", KINECT_V2.map.joint_names, rows, timed=True, time_unit="s", units="m")


def read_ntu_infrared(path: str | PathLike[str], settings: ReadingSettings) -> Iterator[InfraredFrame]:
    """Every frame of `<name>_ir.avi` that shows somebody; none if there is no such video."""
    video = video_of(Path(path))
    if not video:
        return
    import cv2

    from gatewatch.edge import InfraredEncoder

    encoder, capture = InfraredEncoder(None, InfraredSettings()), cv2.VideoCapture(str(video))
    try:
        with closing(TextFile(path)) as file:
            for number, frame in enumerate(_frames(file)):
                decoded, image = capture.read()
                if not decoded and not number:
                    raise InputError(video, "the video cannot be decoded")
                if not decoded:
                    return
                pixels = {body: _pixels(values) for body, values in frame.bodies.items()}
                grey = np.asarray(image, np.uint8)[..., 0]
                if picture := encoder.encode(number / (settings.rate or RATE), grey, pixels):
                    yield picture
    finally:
        capture.release()


def read_ntu_pixels(path: str | PathLike[str]) -> dict[str, NDArray[np.float64]]:
    """Each body's `[frames that show it, joints, 2]` in the infrared video, NaN where unseen."""
    pixels = defaultdict(list)
    with closing(TextFile(path)) as file:
        for frame in _frames(file):
            for body, values in frame.bodies.items():
                pixels[body].append(_pixels(values))
    return {body: np.array(frames) for body, frames in pixels.items()}


def _pixels(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(values[:, _STATE, None] > 0, values[:, _PIXEL], np.nan)


def video_of(path: Path) -> Path | None:
    """Beside the file, or in the folder that the data set's own archives unpack to."""
    name = f"{path.name.partition('.')[0]}_ir.avi"
    folders = (path.parent, path.absolute().parent.parent / "nturgb+d_ir")
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


def _rows(file: TextFile, rate: float) -> Iterator[Rows]:
    frames = enumerate(_frames(file))
    nobody = {"": np.zeros((JOINTS, _VALUES))}
    while block := list(islice(frames, BLOCK_FRAMES)):
        rows = [
            (frame.line, number, *body)
            for number, frame in block
            for body in (frame.bodies or nobody).items()
        ]
        lines, numbers, bodies, tables = zip(*rows, strict=True)
        values = np.array(tables)
        joints = KINECT_V2.map.joints(values[..., _POSITION], values[..., _STATE])
        yield Rows(np.array(lines), np.array(numbers) / rate, list(bodies), joints)


def _frames(file: TextFile) -> Iterator[_Frame]:
    lines = _Lines(file)
    count = lines.count("frames", 10**9)
    for _ in range(count):
        bodies = {}
        present, line = lines.count("bodies", MAX_BODIES), lines.number
        for place in range(present):
            body = lines.words("a body's id")[0]
            if lines.count("joints", 1000) != JOINTS:
                raise file.error(f"expected {JOINTS} joints", lines.number)
            bodies[f"{body}-{place}" if body in bodies else body] = lines.joints()
        yield _Frame(line, bodies)
    if lines.remain():
        raise file.error(f"more follows the {count} frames that the first line announces", lines.number)


class _Lines:
    def __init__(self, file: TextFile) -> None:
        self._file, self.number = file, 0
        self._lines = (
            pair for first, lines in file.blocks() for pair in enumerate(lines, first) if pair[1].strip()
        )

    def remain(self) -> bool:
        self.number, self._line = next(self._lines, (self.number, ""))
        return bool(self._line)

    def words(self, expected: str) -> list[str]:
        if not self.remain():
            raise self._file.error(f"the file is cut short: {expected} should follow", self.number or None)
        return self._line.split()

    def count(self, things: str, most: int) -> int:
        text = " ".join(self.words(f"the number of {things}"))
        if not (text.isdecimal() and len(text) < 12 and int(text) <= most):
            raise self._file.error(f"expected the number of {things}, not {text[:40]!r}", self.number)
        return int(text)

    def joints(self) -> NDArray[np.float64]:
        """One body's `[joints, values]`."""
        taken = [(number, line.replace(",", ".")) for number, line in islice(self._lines, JOINTS)]
        self.number = taken[-1][0] if taken else self.number
        if len(taken) < JOINTS:
            raise self._file.error("the file is cut short: a joint should follow", self.number)
        if (values := _parsed([line for _, line in taken])) is None:
            wrong = next((number for number, line in taken if _parsed([line]) is None), self.number)
            raise self._file.error(f"expected a joint's {_VALUES} numbers", wrong)
        return values


def _parsed(lines: list[str]) -> NDArray[np.float64] | None:
    try:
        values = np.loadtxt(lines, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape == (len(lines), _VALUES) else None
