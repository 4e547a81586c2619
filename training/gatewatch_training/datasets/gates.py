"""Training clips of people at gates: simulated and recorded movement, as a faulty tracker would see it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count as counter
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.random import Generator

from gatewatch.clips import CLIP_TIMES, Clip
from gatewatch.events import BEHAVIOURS, Behaviour
from gatewatch.exemptions import MIN_SEEN
from gatewatch.infrared import InfraredClip
from gatewatch.measures import measure
from gatewatch.resampling import resample
from gatewatch.skeleton import Floats, Joint
from gatewatch_training.datasets import Example
from gatewatch_training.datasets.gates_mocap import Mocap
from gatewatch_training.simulator.body import Build, rotate
from gatewatch_training.simulator.choreography import Motion
from gatewatch_training.simulator.faults import mistrack
from gatewatch_training.simulator.infrared import render_clip
from gatewatch_training.simulator.styles import STYLES, headroom, perform, pick_style

HELD_OUT_STYLES = ("push_pram", "scissors", "crab")
"""Never trained on, so that validation shows how the model meets a movement that is new to it."""

_SHARES = (0.6, 0.24, 0.16)  # Of BEHAVIOURS.
_MOCAP_SHARES: dict[Behaviour, float] = {"normal": 0.55, "jump_over": 0.35, "sneak_under": 0.35}
_FRAME_RATES = (7, 10, 15, 15, 30, 30, 30, 60)


def gate_examples(
    count: int,
    seed: int,
    split: Literal["train", "validation"] = "train",
    mocap: Path | None = None,
    barrier_height: float | None = None,
    infrared: bool = False,
) -> list[Example]:
    """`count` labelled clips. The splits share no simulated person and no recorded performer.

    With `infrared`, each example can render its footage, from the true movement and not the tracked one.
    """
    validation = split == "validation"
    rng = np.random.default_rng([seed, validation])
    recorded = Mocap(mocap, validation) if mocap else None
    takes = list(islice(_takes(rng, validation, recorded, barrier_height), count))
    examples = []
    for example, motion in takes:
        company, offset = takes[rng.integers(count)], _company_offset(rng)
        clip = (
            example.clip if offset is None else replace(example.clip, other=company[0].clip.person + offset)
        )
        footage = partial(_film, clip, motion, company[1], offset, int(rng.integers(2**31)))
        examples.append(Example(clip, example.label, example.person, footage if infrared else None))
    return examples


def _takes(
    rng: Generator, validation: bool, mocap: Mocap | None, fixed: float | None
) -> Iterator[tuple[Example, Motion]]:
    trained = [name for name in STYLES if name not in HELD_OUT_STYLES]
    for number in counter():
        behaviour = BEHAVIOURS[rng.choice(len(BEHAVIOURS), p=_SHARES)]
        barrier = fixed or _barrier(rng, behaviour)
        small = behaviour != "jump_over" and rng.random() < 0.12
        build = Build.random(rng, rng.uniform(0.9, 1.45) if small else rng.uniform(1.42, 2.02))
        take = None
        if mocap and rng.random() < _MOCAP_SHARES[behaviour]:
            take = next(filter(None, (mocap.perform(behaviour, rng, build, barrier) for _ in range(6))), None)
        if take is None:
            style = pick_style(rng, behaviour, HELD_OUT_STYLES if validation and number % 3 == 0 else trained)
            # Barriers give way and heights are mistyped, so some jumps are lower than the site file says.
            low = rng.uniform(0, 0.25) if behaviour == "jump_over" and rng.random() < 0.35 else 0
            motion = perform(style, rng, build, max(barrier - low, 0.5), rng.uniform(0.55, 0.95))
            if behaviour == "sneak_under" and headroom(motion, barrier) < -0.05:
                continue
            take = f"{style.name}-{'validation' if validation else 'train'}-{number}", motion
        person, motion = take[0], _at_some_pace(take[1], rng)
        clip = Clip(_as_tracked(motion, rng), barrier_height=barrier)
        if measure(clip).seen >= MIN_SEEN:
            yield Example(clip, behaviour, person), motion


def _barrier(rng: Generator, behaviour: Behaviour) -> float:
    if rng.random() < 0.85:
        return float(np.clip(rng.normal(0.92, 0.12), 0.6, 1.3))
    return rng.uniform(0.5, 1.4 if behaviour == "jump_over" else 2.2)


def _at_some_pace(motion: Motion, rng: Generator) -> Motion:
    """Faster or slower, a little early or late for the barrier, on a clock that reads 0 at the crossing."""
    motion.joints[..., 1] += np.clip(rng.normal(0, 0.08), -0.2, 0.2)
    return Motion((motion.times - motion.crossing()) * np.exp(rng.normal(0, 0.16)), motion.joints)


def _as_tracked(motion: Motion, rng: Generator) -> Floats:
    """At some frame rate, from a roughly calibrated camera that saw part of the approach."""
    step = 1 / rng.choice(_FRAME_RATES)
    times = np.arange(CLIP_TIMES[0] - 0.3, 0.5, step) + rng.uniform(0, step)
    times = times[rng.random(len(times)) >= rng.choice([0, 0.03, 0.1])]
    joints = resample(motion.times, motion.joints, times)
    along = joints[:, Joint.PELVIS, 1]
    visible = along > -rng.uniform(0.4, 2.6)
    if rng.random() < 0.15:
        visible &= along < rng.uniform(0.3, 1.2)
    times, joints = times[visible], joints[visible]

    joints = mistrack(times, joints, rng, rng.choice([0, 0.5, 1, 1, 1.5]))
    rotate(joints, rng.normal(0, 0.15), 0, 1)
    for axis in (0, 1):
        rotate(joints, rng.normal(0, 0.02), axis, 2)
    joints += [rng.normal(0, 0.1), rng.normal(0, 0.02), rng.laplace(0, 0.04)]
    return resample(times + rng.normal(0, 0.02), joints, CLIP_TIMES)


def _company_offset(rng: Generator) -> Floats | None:
    """Often someone is in the next lane, or just behind; what they do has no bearing on the label."""
    beside, behind = [rng.choice([-1, 1]), rng.uniform(-1, 1), 0], [0, -rng.uniform(0.6, 1.5), 0]
    return None if rng.random() < 0.5 else np.array(beside if rng.random() < 0.6 else behind, np.float32)


def _film(clip: Clip, motion: Motion, company: Motion, offset: Floats | None, seed: int) -> InfraredClip:
    other = None if offset is None else resample(company.times, company.joints, CLIP_TIMES) + offset
    true = replace(clip, person=resample(motion.times, motion.joints, CLIP_TIMES), other=other)
    return render_clip(true, np.random.default_rng(seed))
