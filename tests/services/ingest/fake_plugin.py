"""A source as a plug-in would write it. It notes each opening and closing in a diary file."""

import itertools
import os
import signal
import time
from pathlib import Path

import numpy as np

from gatewatch_services.ingest.sources import Capture, InfraredCapture

AT_THE_GATE = np.tile((0.0, 0.0, 3.5), (1, 15, 1))


def captures(diary, first_life_ends=None):
    diary = Path(diary)
    failure = None if diary.exists() else first_life_ends
    note(diary, f"opened by {os.getpid()}")
    try:
        began = time.monotonic()
        for number in itertools.count():
            if number == 10 and failure:
                FAILURES[failure]()
            time.sleep(1 / 30)
            yield Capture(time.monotonic() - began, ["1"], AT_THE_GATE, infrared=picture)
    finally:
        note(diary, "closed")


def picture():
    return InfraredCapture(np.full((576, 640), 500, np.uint16), [np.array([[300, 200], [340, 400]])])


def note(diary, line):
    with diary.open("a") as file:
        print(line, file=file)


def hang():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(600)


FAILURES = {"error": lambda: 1 / 0, "crash": lambda: os.kill(os.getpid(), signal.SIGKILL), "hang": hang}
