"""Simulated movement for the console to replay."""

import time
from dataclasses import replace
from functools import cache

import numpy as np

from gatewatch_training.datasets.gates import gate_examples
from gatewatch_training.simulator.infrared import render_clip
from tests.services.alerts.helpers import feed, verdict


@cache
def _jump():
    return next(example.clip for example in gate_examples(30, seed=0) if example.label == "jump_over")


def jump(service, gate="gate-1", seconds_ago=0):
    message = verdict(time.time() - seconds_ago, gate=gate)
    passage = replace(message.verdict.passage, bodies=("person",))
    feed(service, replace(message, verdict=replace(message.verdict, passage=passage), clip=_jump()))
    return passage.id


def with_infrared(passage, clip):
    film = render_clip(clip, np.random.default_rng(0))
    frames = tuple(replace(frame, time=passage.time + frame.time) for frame in film.frames)
    return replace(clip, infrared=replace(film, frames=frames))
