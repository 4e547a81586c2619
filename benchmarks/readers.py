"""Times each reader, `inspect` and `calibrate` on a recording and on one ten times as long.

python -m benchmarks.readers
"""

import csv
import json
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from benchmarks.analyze import whole_process
from gatewatch.frames import Frames
from gatewatch.readers import read_recording
from gatewatch.recordings import recording_to
from gatewatch_training.simulator import Scenario, simulate
from tests.library.readers.exports import EXPORTS

SECONDS = (30, 300)
FORMATS = (
    "own.csv",
    "azure.csv",
    "kinect.csv",
    "kinect-headerless.csv",
    "kinect-long.csv",
    "nuitrack.csv",
    "azure.json",
    "zed34.json",
    "kinectron.json",
    "S001C001P001R001A001.skeleton",
    "recording.mcap",
)


def write(path: Path, frames: Frames) -> None:
    if path.name in EXPORTS:
        path.write_text(EXPORTS[path.name][0](frames))
        return
    with recording_to(path, "cam-1") as recorder:
        for run in frames.split(0.1, since=0):
            recorder.write(run)


def cpu_seconds(work: Callable[[Path], object], path: Path) -> float:
    runs = []
    for _ in range(2):
        start = time.process_time()
        work(path)
        runs.append(time.process_time() - start)
    return min(runs)


def read(path: Path) -> None:
    deque(read_recording(path), maxlen=0)


def only_parse(path: Path) -> None:
    """The least that a script of one's own would do: the standard library's parser, with no checks."""
    with path.open() as file:
        if path.suffix == ".json":
            json.load(file)
        else:
            deque(csv.reader(file, delimiter=";" if path.name == "azure.csv" else ","), maxlen=0)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        short, long = folders = [Path(name, str(seconds)) for seconds in SECONDS]
        for folder, seconds in zip(folders, SECONDS, strict=True):
            folder.mkdir()
            frames = simulate(Scenario(seconds=seconds, seed=11)).frames
            for form in FORMATS:
                write(folder / form, frames)
            print(f"{seconds} s of a busy station: {len(frames):,} rows")
        for form in FORMATS:
            small, large = cpu_seconds(read, short / form), cpu_seconds(read, long / form)
            line = f"{form}: {small:.3f} s and {large:.2f} s, {SECONDS[1] / large:,.0f} times real time"
            if form.endswith((".csv", ".json")):
                line += f", {large / cpu_seconds(only_parse, long / form):.1f} times a bare parse"
            print(line)
        for folder in folders:
            recording = folder / "own.csv"
            site = ("--site", folder / "site.yaml", "--camera", "cam-1", "--new-gates")
            commands: dict[str, tuple[str | Path, ...]] = {
                "inspect": ("inspect", recording, "--json"),
                "inspect --picture": ("inspect", recording, "--picture", folder / "picture.png"),
                "calibrate": ("calibrate", recording, *site),
            }
            for title, arguments in commands.items():
                print(f"{title}, {folder.name} s recorded: {whole_process(*arguments)[0]:.2f} s")


if __name__ == "__main__":
    main()
