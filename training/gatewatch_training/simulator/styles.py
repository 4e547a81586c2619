"""Every style of movement, with what it counts as and how common it is among its kind."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gatewatch.events import Behaviour
from gatewatch.skeleton import SHOULDERS, Joint
from gatewatch_training.simulator import ordinary, over, under
from gatewatch_training.simulator.body import Build
from gatewatch_training.simulator.choreography import Motion, Script

_ATTEMPTS = 12


class Style(NamedTuple):
    write: Callable[[Script], None]
    behaviour: Behaviour | None
    """None for someone who never goes through."""
    weight: float

    @property
    def name(self) -> str:
        return self.write.__name__


STYLES = {
    style.name: style
    for style in (
        Style(ordinary.walk, "normal", 8),
        Style(ordinary.stop_to_tap, "normal", 3),
        Style(ordinary.run, "normal", 1.5),
        Style(ordinary.queue, "normal", 1),
        Style(ordinary.stoop_for_bag, "normal", 1),
        Style(ordinary.pull_luggage, "normal", 1),
        Style(ordinary.push_pram, "normal", 0.5),
        Style(ordinary.hobble, "normal", 1),
        Style(ordinary.sidle, "normal", 1),
        Style(ordinary.skip, "normal", 0.5),
        Style(ordinary.wheelchair, "normal", 0.6),
        Style(ordinary.crutches, "normal", 0.3),
        Style(ordinary.turn_back, None, 3),
        Style(ordinary.hover, None, 1),
        Style(ordinary.fall_nearby, None, 0.3),
        Style(over.hurdle, "jump_over", 2),
        Style(over.tuck_jump, "jump_over", 1),
        Style(over.vault_one_hand, "jump_over", 2.5),
        Style(over.vault_two_hands, "jump_over", 2.5),
        Style(over.swing_through, "jump_over", 1.5),
        Style(over.climb, "jump_over", 1.5),
        Style(over.step_on_top, "jump_over", 0.7),
        Style(over.scissors, "jump_over", 0.5),
        Style(over.dive, "jump_over", 0.3),
        Style(under.duck, "sneak_under", 4),
        Style(under.crawl, "sneak_under", 3),
        Style(under.slide, "sneak_under", 0.8),
        Style(under.crab, "sneak_under", 0.4),
        Style(under.roll, "sneak_under", 1.5),
    )
}


def pick_style(rng: Generator, behaviour: Behaviour | None, among: Iterable[str] = STYLES) -> Style:
    styles = [STYLES[name] for name in among if STYLES[name].behaviour == behaviour]
    weights = np.array([style.weight for style in styles])
    return styles[rng.choice(len(styles), p=weights / weights.sum())]


def perform(style: Style, rng: Generator, build: Build, barrier: float, width: float) -> Motion:
    """One take. A sneak that would hit the barrier is tried again, and becomes a crawl if it never fits."""
    for attempt in range(_ATTEMPTS):
        script = Script(rng, build, barrier, width)
        (style.write if attempt < _ATTEMPTS // 2 else under.crawl)(script)
        motion = script.perform()
        if style.behaviour != "sneak_under" or headroom(motion, barrier) > -0.03:
            break
    return motion


def headroom(motion: Motion, barrier: float) -> float:
    """How far below the barrier the trunk and head stayed as each went past it. Negative if above."""
    upper = motion.joints[:, [Joint.PELVIS, Joint.NECK, Joint.HEAD, *SHOULDERS]]
    passing = np.abs(upper[..., 1]).argmin(axis=0)
    return barrier - float(upper[passing, np.arange(upper.shape[1]), 2].max())
