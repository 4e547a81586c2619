"""Hand-made tracks and verdicts, simple enough to reason about."""

import numpy as np

from gatewatch.events import Measures, Opinion, Passage, Verdict
from gatewatch.frames import Frames
from gatewatch.windower import Windower
from gatewatch_training.simulator import Scenario
from gatewatch_training.simulator.body import Build, Pose, articulate

SITE = Scenario().site()  # Gates 1 to 3 at x = -1, 0 and 1, entered towards +y.
ADULT = Measures(stature=1.75, seen=1.0, pelvis_height=1.3, head_height=0.7)


def figure(stature=1.75, **angles):
    build = Build.random(np.random.default_rng(3), stature)
    return articulate(np.array([Pose().but(**angles)], float), np.zeros(1), build, np.zeros((2, 3)))[0]


def walker(body, *waypoints, fps=30, stature=1.75):
    """Rows for a rigid figure that glides through (time, x, y) waypoints."""
    times, x, y = np.array(waypoints, float).T
    pose = figure(stature)
    ticks = np.arange(round(times[0] * fps), round(times[-1] * fps) + 1) / fps
    return [(t, body, pose + np.array([np.interp(t, times, x), np.interp(t, times, y), 0])) for t in ticks]


def recording(*walkers):
    times, bodies, joints = zip(
        *sorted((row for w in walkers for row in w), key=lambda row: row[0]), strict=True
    )
    return Frames(np.array(times), list(bodies), np.array(joints, np.float32), times[-1])


def sightings(frames, site=SITE):
    windower = Windower(site, "cam-1")
    return windower.feed(frames) + windower.flush()


def verdict(
    time, behaviour="normal", confidence=0.99, gate="gate-1", direction="in", measures=ADULT, fault=None
):
    passage = Passage(f"{gate}@{time}", time, "cam-1", gate, direction, ("1",), measures, fault)
    return Verdict(passage, behaviour, confidence, (Opinion("swift", {behaviour: confidence}),))
