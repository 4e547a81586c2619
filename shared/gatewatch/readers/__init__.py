"""Every kind of recording as `Frames`, and fares files as `Fare`s. See docs/formats.md."""

from collections.abc import Callable, Iterator
from contextlib import closing
from os import PathLike

from gatewatch.frames import Frames
from gatewatch.readers.assembly import Assembler, Findings, Source
from gatewatch.readers.fares import read_fares
from gatewatch.readers.skeleton_table import read_table
from gatewatch.readers.text import TextFile
from gatewatch.settings.reading import ReadingSettings

__all__ = ["Findings", "read_fares", "read_recording"]


def read_recording(
    path: str | PathLike[str],
    settings: ReadingSettings | None = None,
    on_progress: Callable[[float], None] | None = None,
    findings: Findings | None = None,
) -> Iterator[Frames]:
    """The recording in runs of whole frames, in metres in the camera's own axes. Raises InputError.

    `on_progress` is told the share read so far, and `findings` is filled in with the format and the like.
    """
    settings, findings = settings or ReadingSettings(), findings or Findings()
    report = on_progress or (lambda _: None)
    with closing(TextFile(path)) as file:
        for frames in Assembler(file, _source(file, settings), settings, findings).frames():
            report(file.progress)
            yield frames
    report(1)


def _source(file: TextFile, settings: ReadingSettings) -> Source:
    file.peek()
    return read_table(file, settings)
