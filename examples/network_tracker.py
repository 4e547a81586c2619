"""Feeds a recording to a network source, frame by frame, as a live tracker would.

    python examples/network_tracker.py ws://127.0.0.1:8765/cameras/cam-1 cam-1.token skeletons.csv

Replace `frames` with your tracker. docs/cameras.md describes the JSON.
"""

import argparse
import json
import math
import time
from itertools import groupby
from pathlib import Path

from websockets.sync.client import connect

from gatewatch.readers import read_recording


def frames(recording):
    for run in read_recording(recording):
        rows = zip(run.times.tolist(), run.bodies, run.core().joints.tolist(), strict=True)
        for moment, present in groupby(rows, key=lambda row: row[0]):
            bodies = [
                {"id": body, "joints": [None if math.isnan(xyz[0]) else xyz for xyz in joints]}
                for _, body, joints in present
            ]
            yield {"time": moment, "bodies": bodies}


def with_empty_frames(frames, step=0.1):
    """A tracker must also report that nobody is there, which recordings leave out."""
    last = None
    for frame in frames:
        while last is not None and (last := last + step) < frame["time"] - step:
            yield {"time": last, "bodies": []}
        yield frame
        last = frame["time"]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("url")
    parser.add_argument("token_file", type=Path)
    parser.add_argument("recording")
    parser.add_argument("--speed", type=float, default=1, help="above 1, the source needs clock: sender")
    options = parser.parse_args()

    headers = {"Authorization": f"Bearer {options.token_file.read_text().strip()}"}
    with connect(options.url, additional_headers=headers, proxy=None) as socket:
        origin = None
        for frame in with_empty_frames(frames(options.recording)):
            due = frame["time"] / options.speed
            origin = origin or time.monotonic() - due
            time.sleep(max(0, origin + due - time.monotonic()))
            socket.send(json.dumps(frame))


if __name__ == "__main__":
    main()
