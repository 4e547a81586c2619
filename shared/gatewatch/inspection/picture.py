"""A picture of a recording: a few poses on the floor, the paths from above, and who is there when."""

from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from gatewatch.calibration.floor import find_floor
from gatewatch.frames import Frames
from gatewatch.inspection import Summary
from gatewatch.skeleton import BONES, CORE_JOINTS, Floats, Joint, seen_median

POSES = 7
MAX_BODIES = 40
_SPACING = 1.25
_LEFT, _RIGHT, _TRUNK = "#2166ac", "#d6604d", "#333333"
_BONE_COLOURS = [
    {"left": _LEFT, "right": _RIGHT}.get(CORE_JOINTS[child].partition("_")[0], _TRUNK) for _, child in BONES
]


def draw_recording(title: str, summary: Summary, sample: Frames) -> Figure:
    """`sample` is in the camera's axes. Raises GatewatchError if it shows nobody."""
    level = sample.transformed(find_floor(sample)).shifted(-summary.start)
    figure = Figure(figsize=(11, 7), layout="constrained")
    figure.suptitle(
        f"{title}: {summary.format}, {summary.frames:,} frames, {summary.seconds:.1f} s", parse_math=False
    )
    axes = figure.subplot_mosaic([["poses", "poses"], ["plan", "bodies"]], width_ratios=[2, 3])
    _draw_poses(axes["poses"], level)
    bodies = np.array(level.bodies, object)
    names = list(islice(dict.fromkeys(level.bodies), MAX_BODIES))
    for place, name in enumerate(names):
        rows, colour = bodies == name, f"C{place % 10}"
        axes["plan"].plot(*level.joints[rows, Joint.PELVIS, :2].T, ".", markersize=2, color=colour)
        axes["bodies"].plot(
            level.times[rows], np.full(rows.sum(), place + 1), "|", markersize=4, color=colour
        )
    axes["plan"].plot(0, 0, "k^")
    axes["plan"].annotate("camera", (0, 0), (7, -3), textcoords="offset points")
    axes["plan"].set(title="From above", xlabel="metres to the right", ylabel="metres ahead")
    axes["plan"].set_aspect("equal", "datalim")
    whole = len(names) == summary.bodies
    axes["bodies"].set(
        title="When each body is seen" if whole else f"When the first {len(names)} bodies are seen",
        xlabel="seconds",
        ylabel="body",
        yticks=range(1, len(names) + 1, 1 + len(names) // 10),
    )
    return figure


def _draw_poses(axes: Axes, level: Frames) -> None:
    seen = np.isfinite(level.joints[..., 0]).sum(axis=1)
    fullest = np.flatnonzero(seen >= np.median(seen))
    rows = fullest[((np.arange(POSES) + 0.5) * len(fullest) / POSES).astype(int)]
    for place, row in enumerate(rows):
        pose: Floats = level.joints[row][:, [0, 2]]
        pose[:, 0] += place * _SPACING - seen_median(pose[:, 0])
        axes.add_collection(LineCollection(list(pose[np.array(BONES)]), colors=_BONE_COLOURS, linewidths=2.5))
        axes.add_patch(Circle((pose[Joint.HEAD, 0], pose[Joint.HEAD, 1]), 0.08, color=_TRUNK))
    axes.axhline(0, color="grey", linewidth=1)
    axes.set_xticks(np.arange(POSES) * _SPACING, [f"{time:.1f} s" for time in level.times[rows]])
    axes.set(
        title="Levelled, as the camera faces them (their left is blue)",
        ylabel="metres",
        xlim=(-0.8, (POSES - 1) * _SPACING + 0.8),
        ylim=(-0.15, 2.3),
        aspect="equal",
    )
