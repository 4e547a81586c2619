"""Draws each style of movement from the side, to check by eye that the people are believable."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from gatewatch.skeleton import BONES, Joint
from gatewatch_training.simulator.body import Build
from gatewatch_training.simulator.styles import STYLES, perform

_COLUMNS, _BARRIER = 4, 0.9
_COLOURS = {"normal": "#2a6f97", "jump_over": "#c1440e", "sneak_under": "#7b2cbf", None: "#6c757d"}


def draw_contact_sheet(path: Path, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    rows = -(-len(STYLES) // _COLUMNS)
    figure = Figure(figsize=(4 * _COLUMNS, 2.3 * rows), layout="constrained")
    for index, style in enumerate(STYLES.values(), 1):
        motion = perform(style, rng, Build.random(rng, rng.uniform(1.55, 1.9)), _BARRIER, 0.8)
        # Even steps of the head's path show a stoop on the spot as well as a stride.
        joints = motion.joints[np.abs(motion.joints[:, Joint.PELVIS, 1]) < 1.7]
        path_length = np.linalg.norm(np.diff(joints[:, Joint.HEAD], axis=0), axis=1).cumsum()
        poses = joints[np.searchsorted(path_length, np.linspace(0, path_length[-1], 9)), :, 1:]
        axes = figure.add_subplot(rows, _COLUMNS, index, xlim=(-2, 2), ylim=(0, 2.2), aspect="equal")
        axes.plot([0, 0], [0, _BARRIER], color="0.75", linewidth=6, solid_capstyle="butt")
        bones = poses[:, np.array(BONES)].reshape(-1, 2, 2)
        axes.add_collection(LineCollection(list(bones), colors=_COLOURS[style.behaviour], linewidths=1.2))
        along, up = poses[:, Joint.HEAD].T
        axes.scatter(along, up, s=70, color=_COLOURS[style.behaviour], zorder=3)
        axes.set(title=style.name.replace("_", " "), xticks=[], yticks=[])
    figure.savefig(path, dpi=90)
