"""A small station, and hand-made verdicts to feed it."""

import time
from dataclasses import replace
from functools import cache

import numpy as np

from gatewatch.clips import CLIP_TIMES, Clip
from gatewatch.events import Measures, Opinion, Passage, Verdict
from gatewatch.infrared import InfraredClip, InfraredFrame
from gatewatch.messages import CameraStatus, FareMessage, VerdictMessage
from gatewatch.site import Site

STATION = "riverside"
AWKWARD = '=HYPERLINK("x")|<img src=x onerror=document.title=1>\\ a=b\n"second", line'
GATES = ("gate-1", "gate-2", AWKWARD)
FACE = b"\xff\xd8 a face that must not outlive its expiry"


def make_site(folder, **alerts):
    return Site.model_validate(
        {
            "station": STATION,
            "cameras": [{"id": "cam-1", "to_station": [[1, 0, 0, 0], [0, 0, 1, -3], [0, -1, 0, 1.8]]}],
            "gates": [
                {"id": gate, "camera": "cam-1", "centre": [x, 0], "entry": [0, 1]}
                for x, gate in enumerate(GATES)
            ],
            "alerts": {"data": folder, "port": 0, "timezone": "UTC", "keep": {"reserve_mb": 0}, **alerts},
        }
    )


@cache
def walk():
    person = np.random.default_rng(0).uniform(0, 1.7, (len(CLIP_TIMES), 15, 3)).astype(np.float32)
    return Clip(person)


def verdict(when, behaviour="jump_over", gate="gate-1", stature=1.75, crossed=None, direction="in"):
    measures = Measures(stature, 1.0, 1.4, 0.7)
    passage = Passage(f"p{GATES.index(gate)}-{when:.3f}", when, "cam-1", gate, direction, ("1",), measures)
    judged = Verdict(passage, behaviour, 0.99, (Opinion("swift", {behaviour: 0.99}),))
    return VerdictMessage(STATION, judged, walk(), time.time() if crossed is None else crossed)


def fare(when, gate="gate-1", **more):
    return FareMessage(station=STATION, time=when, gate=gate, **more)


def heartbeat(when):
    return FareMessage(station=STATION, time=when, heartbeat=True)


def status(until, **more):
    return CameraStatus(STATION, "cam-1", until, time.time(), **more)


def feed(service, *messages):
    for message in messages:
        service.referee.take(message)
    service.referee.advance()
    service.referee.save()


def raise_alert(service, when, **more):
    message = verdict(when, **more)
    feed(service, message)
    return message.verdict.passage.id


def filmed(passage, clip):
    box = (0, 0, 10, 10)
    frames = tuple(InfraredFrame(passage.time + step, FACE, box, {"1": box}) for step in (-1, 0, 0.45))
    return replace(clip, infrared=InfraredClip(frames, box))


def unfilmed(_passage, clip):
    return clip
