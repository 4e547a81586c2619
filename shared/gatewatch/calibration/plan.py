"""A plan of the tracks and gates, by which to check a calibration."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from gatewatch.calibration.survey import CABINET_WIDTH, Survey
from gatewatch.site import Gate

_CABINET_LENGTH = 1.2  # For the eye only: the site file does not know it.
_IN, _OUT, _OTHER, _BARRIER = "#2166ac", "#e08214", "#aaaaaa", "#b2182b"


def draw_plan(survey: Survey, gates: tuple[Gate, ...]) -> Figure:
    """`survey` and `gates` are in the same station frame."""
    figure = Figure(figsize=(8, 8), layout="constrained")
    axes = figure.subplots()
    entry = complex(*gates[0].entry)
    travel = np.array([((path[-1] - path[0]) / entry).real for path in survey.paths])
    for label, colour, chosen in (
        ("elsewhere", _OTHER, np.abs(travel) <= 1),
        ("walking in", _IN, travel > 1),
        ("walking out", _OUT, travel < -1),
    ):
        paths = [
            np.column_stack([survey.paths[n].real, survey.paths[n].imag]) for n in np.flatnonzero(chosen)
        ]
        axes.add_collection(LineCollection(paths, colors=colour, linewidths=0.8, alpha=0.5, label=label))
    for gate in gates:
        _draw_gate(axes, gate, survey.barrier_known)
    axes.plot(
        [], [], color=_BARRIER, linewidth=3, label="barrier" if survey.barrier_known else "barrier, guessed"
    )
    if survey.marks:
        axes.plot(
            np.real(survey.marks), np.imag(survey.marks), "*", color="gold", mec="k", ms=14, label="hand up"
        )
    camera = survey.camera_place
    axes.plot(camera.real, camera.imag, "ks", label=f"camera, {survey.to_station[2, 3]:.2f} m up")
    axes.set(
        title="Paths should pass between the cabinets, and arrows point to the paid side",
        xlabel="x, metres",
        ylabel="y, metres",
    )
    axes.set_aspect("equal", "datalim")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_gate(axes: Axes, gate: Gate, known: bool) -> None:
    def at(across: float, along: float) -> tuple[float, float]:
        place = complex(*gate.centre) + complex(along, -across) * complex(*gate.entry)
        return place.real, place.imag

    half, end = gate.width / 2, _CABINET_LENGTH / 2
    for inner, outer in ((half, half + CABINET_WIDTH), (-half, -half - CABINET_WIDTH)):
        corners = [at(inner, -end), at(outer, -end), at(outer, end), at(inner, end)]
        axes.add_patch(Polygon(corners, color="#555555", linewidth=0, zorder=3))
    barrier = np.array([at(-half, 0), at(half, 0)])
    axes.plot(*barrier.T, color=_BARRIER, linewidth=3, linestyle="-" if known else (0, (1.5, 1)))
    axes.annotate("", at(0, 1), at(0, 0.3), arrowprops={"arrowstyle": "-|>", "color": "k", "linewidth": 2})
    box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
    axes.text(*at(0, -0.9), gate.id, ha="center", va="center", fontsize=9, bbox=box, parse_math=False)
