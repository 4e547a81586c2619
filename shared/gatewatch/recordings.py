"""Gatewatch's own recordings: one camera's skeletons and infrared in an MCAP file."""

import io
import os
import struct
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import IO, Any

import msgpack
import numpy as np
from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, Chunk, DataEnd, Message
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import CompressionType, Writer
from pydantic import TypeAdapter

from gatewatch.errors import InputError
from gatewatch.frames import Frames
from gatewatch.infrared import InfraredFrame
from gatewatch.skeleton import CORE_JOINTS

MAGIC = b"\x89MCAP0\r\n"
FORMAT_VERSION = 1
MAX_RECORD_BYTES = 64_000_000
SYNC_SECONDS = 0.5
ROWS_PER_RUN = 4000

# The MCAP library asks for as much memory as a damaged length claims.
_DAMAGE = (
    McapError,
    struct.error,
    msgpack.UnpackException,
    ValueError,
    TypeError,
    LookupError,
    MemoryError,
    OverflowError,
)
_PICTURE = TypeAdapter(InfraredFrame)


class Recorder:
    """Each `write` reaches the file at once, as a checksummed chunk, and the disk within a second."""

    def __init__(self, file: IO[bytes], camera: str) -> None:
        self._file, self._synced = file, time.monotonic()
        # Neither float32 joints nor JPEG compress enough to pay for it.
        self._writer = Writer(file, compression=CompressionType.NONE)
        self._writer.start(library="gatewatch")
        about = {"gatewatch_version": str(FORMAT_VERSION), "camera": camera}
        self._skeletons, self._infrared = (
            self._writer.register_channel(topic, "msgpack", 0, about) for topic in ("skeletons", "infrared")
        )

    def write(self, frames: Frames, pictures: Iterable[InfraredFrame] = ()) -> None:
        """`frames` are in the camera's own axes, so that the recording outlives a calibration."""
        for picture in pictures:
            self._add(self._infrared, picture.time, asdict(picture))
        fields = {
            "until": float(frames.until),
            "times": frames.times.astype("<f8").tobytes(),
            "bodies": list(frames.bodies),
            "joints": frames.joints.astype("<f4").tobytes(),
            "joint_names": frames.joint_names,
        }
        self._add(self._skeletons, frames.until, fields)
        self._writer.flush()  # type: ignore[no-untyped-call]
        if time.monotonic() - self._synced > SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()

    def finish(self) -> None:
        """Adds the index that lets other MCAP tools seek."""
        self._writer.finish()  # type: ignore[no-untyped-call]

    def _add(self, channel: int, seconds: float, fields: dict[str, Any]) -> None:
        nanoseconds = min(max(round(seconds * 1e9), 0), 2**63)
        self._writer.add_message(channel, nanoseconds, msgpack.packb(fields), nanoseconds)


@contextmanager
def recording_to(path: str | PathLike[str], camera: str) -> Iterator[Recorder]:
    """Never replaces a file. Only its owner may read it, since infrared shows faces."""
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            recorder = Recorder(file, camera)
            try:
                yield recorder
            finally:
                recorder.finish()
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error


def read_skeletons(
    path: str | PathLike[str], on_progress: Callable[[float], None] | None = None
) -> Iterator[Frames]:
    runs: list[Frames] = []
    rows, until = ROWS_PER_RUN, -np.inf  # The first run stands alone, so that it shows when recording began.
    with _explained(path):
        for fields in _messages(path, "skeletons", on_progress):
            run = _frames(fields, after=until)
            if runs and (rows >= ROWS_PER_RUN or run.joint_names != runs[-1].joint_names):
                yield Frames.join(runs)
                runs, rows = [], 0
            runs.append(run)
            rows, until = rows + len(run) + 1, run.until
        if not runs:
            raise InputError(path, "it holds no skeletons from `gatewatch record`")
        yield Frames.join(runs)


def read_pictures(path: str | PathLike[str]) -> Iterator[InfraredFrame]:
    with _explained(path):
        for fields in _messages(path, "infrared"):
            yield _PICTURE.validate_python(fields)


def _frames(fields: dict[str, Any], after: float) -> Frames:
    names, bodies, until = fields["joint_names"], list(map(str, fields["bodies"])), float(fields["until"])
    times = np.frombuffer(fields["times"], "<f8").reshape(len(bodies))
    joints = np.frombuffer(fields["joints"], "<f4").reshape(len(bodies), len(names), 3)
    moments = [after, *times.tolist(), until]
    if moments != sorted(moments) or not np.isfinite(moments[1:]).all():
        raise ValueError("its times are out of order")
    if names[: len(CORE_JOINTS)] != CORE_JOINTS:
        raise ValueError("its joints do not start with the core joints")
    return Frames(times, bodies, joints, until, names)


def _messages(
    path: str | PathLike[str], topic: str, on_progress: Callable[[float], None] | None = None
) -> Iterator[dict[str, Any]]:
    wanted: set[int] = set()
    with Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        for record in _whole_records(file, size):
            if isinstance(record, Channel) and record.topic == topic:
                version = record.metadata.get("gatewatch_version")
                if version is not None and int(version) > FORMAT_VERSION:
                    raise InputError(path, f"it has format {version}, from a newer Gatewatch")
                if version is not None:
                    wanted.add(record.id)
            elif isinstance(record, Message) and record.channel_id in wanted:
                yield msgpack.unpackb(record.data, use_list=False)
                if on_progress:
                    on_progress(file.tell() / size)


def _whole_records(file: io.BufferedReader, size: int) -> Iterator[object]:
    """In file order, needing no index. A crash tears the last record, and a power cut may zero it."""
    reader = StreamReader(file, emit_chunks=True, record_size_limit=min(MAX_RECORD_BYTES, size + 2**20))
    try:
        for record in reader.records:
            if isinstance(record, DataEnd):
                return
            if not isinstance(record, Chunk):
                yield record
            elif record.compression in ("zstd", "lz4"):  # A few such bytes can unpack to gigabytes.
                raise InputError(file.name, "it is compressed; unpack it with `mcap decompress`")
            else:
                yield from breakup_chunk(record, validate_crc=True)
    except (EndOfFile, struct.error, ValueError):
        more_follows = any(block.strip(b"\0") for block in iter(lambda: file.read(2**20), b""))
        file.seek(max(size - len(MAGIC), 1))
        if more_follows or file.read() == MAGIC:
            raise


@contextmanager
def _explained(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
    except _DAMAGE as error:
        cause = str(error)[:200] or "a record runs past its end"
        raise InputError(path, f"the recording is damaged: {cause}") from error
