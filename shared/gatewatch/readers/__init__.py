"""Every kind of recording as `Frames`, and fares files as `Fare`s. See docs/formats.md."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from os import PathLike
from pathlib import Path

from gatewatch.frames import Frames
from gatewatch.infrared import InfraredFrame
from gatewatch.readers.assembly import Assembler, Findings, Source
from gatewatch.readers.fares import read_fares
from gatewatch.readers.skeleton_table import read_table
from gatewatch.readers.text import TextFile
from gatewatch.settings.reading import ReadingSettings

__all__ = ["Findings", "read_fares", "read_infrared", "read_recording"]

# Also under a comment or a code fence, so that the message is about JSON.
_JSON_START = re.compile(r'\s*((//|/\*|#|```).*\n\s*)?(\{\s*["}]|\[\s*([\[\]{]|null))')
_NTU_START = re.compile(r"\d+ *\n(\d+ *\n)+\S+( \S+){9} *\n25 *\n")


def read_recording(
    path: str | PathLike[str],
    settings: ReadingSettings | None = None,
    on_progress: Callable[[float], None] | None = None,
    findings: Findings | None = None,
) -> Iterator[Frames]:
    """The recording in runs of whole frames, in metres in the camera's own axes. Raises InputError.

    `on_progress` is told the share read so far, and `findings` is filled in with the format and the like.
    Without `findings`, what had to be assumed is logged.
    """
    settings, wanted, findings = settings or ReadingSettings(), findings, findings or Findings()
    report = on_progress or (lambda _: None)
    if _is_mcap(path):
        from gatewatch.recordings import read_skeletons

        findings.format = "gatewatch mcap"
        yield from read_skeletons(path, on_progress)
    else:
        with closing(TextFile(path)) as file:
            for frames in Assembler(file, _source(file, settings), settings, findings).frames():
                report(file.progress)
                yield frames
    for note in [] if wanted else findings.notes:
        logging.getLogger("gatewatch").warning("%s: %s", path, note)
    report(1)


def read_infrared(
    path: str | PathLike[str], settings: ReadingSettings | None = None
) -> Iterator[InfraredFrame]:
    """The recording's pictures in time order; none if its format has none."""
    if _is_mcap(path):
        from gatewatch.recordings import read_pictures

        yield from read_pictures(path)
    elif _is_ntu(path):
        from gatewatch.readers.ntu import read_ntu_infrared

        yield from read_ntu_infrared(path, settings or ReadingSettings())


def _source(file: TextFile, settings: ReadingSettings) -> Source:
    start = file.peek()
    if _JSON_START.match(start):
        from gatewatch.readers.skeleton_json import read_json

        return read_json(file, settings)
    if _is_ntu(file.path) or _NTU_START.match(start):
        from gatewatch.readers.ntu import read_ntu

        return read_ntu(file, settings)
    return read_table(file, settings)


def _is_mcap(path: str | PathLike[str]) -> bool:
    if not Path(path).is_file() or not os.access(path, os.R_OK):
        return False
    with Path(path).open("rb") as file:
        return file.read(5) == b"\x89MCAP"


def _is_ntu(path: str | PathLike[str]) -> bool:
    return str(path).lower().endswith((".skeleton", ".skeleton.gz"))
