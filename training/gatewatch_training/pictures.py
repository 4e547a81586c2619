"""Pictures of a model: its mistakes, its learning, and what it sees of a clip."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gatewatch.clips import Clip
from gatewatch.encoders import Encoding
from gatewatch.encoders.kinematics import Kinematics
from gatewatch.encoders.spmf import Spmf
from gatewatch.errors import InputError
from gatewatch_training.scores import Scores

PLAIN_TEXT = {"text.parse_math": False, "font.size": 9}
"""Class and model names are users' text, in which a dollar sign starts no formula."""


@rc_context(PLAIN_TEXT)  # type: ignore[arg-type]
def draw_confusion(scores: Scores, title: str, path: Path) -> None:
    side = 3 + 0.25 * len(scores.classes)
    figure = Figure((side + 0.5, side), layout="constrained")
    axes = figure.subplots()
    shares = scores.confusion / np.maximum(scores.confusion.sum(1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(scores.confusion):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(scores.confusion[row, column]), ha="center", va="center", color=colour)
    places = range(len(scores.classes))
    axes.set_xticks(places, scores.classes, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(places, scores.classes)
    axes.set(xlabel="Predicted", ylabel="True", title=f"{title}: {scores.accuracy.value:.1%} right")
    _save(figure, path)


@rc_context(PLAIN_TEXT)  # type: ignore[arg-type]
def draw_learning(history: Sequence[Mapping[str, float]], title: str, path: Path) -> None:
    figure = Figure((8, 3.2), layout="constrained")
    figure.suptitle(title)
    for axes, measure in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
        for key, label in ((measure, "training"), (f"validation_{measure}", "validation")):
            if key in history[0]:
                axes.plot(range(1, len(history) + 1), [epoch[key] for epoch in history], ".-", label=label)
        axes.set(xlabel="Epoch", ylabel=measure.capitalize())
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(frameon=False)
    _save(figure, path)


@rc_context(PLAIN_TEXT)  # type: ignore[arg-type]
def draw_inputs(clip: Clip, encodings: Mapping[str, Encoding], title: str, path: Path) -> None:
    """What each named model is given. Infrared is left out if the clip has none."""
    skeletons = {name: encoding for name, encoding in encodings.items() if encoding.skeleton}
    videos = {
        name: encoding.infrared.encode(clip.infrared)
        for name, encoding in encodings.items()
        if encoding.infrared and clip.infrared
    }
    rows = [list(skeletons)] if skeletons else []
    rows += [[f"{name} infrared"] * max(len(skeletons), 1) for name in videos]
    if not rows:
        raise InputError(title, "this model reads only infrared, and the clip has none")
    heights = [3.6] * bool(skeletons) + [1.9] * len(videos)
    figure = Figure((max(3.8 * len(skeletons), 7), sum(heights)), layout="constrained")
    figure.suptitle(title)
    panels = figure.subplot_mosaic(rows, height_ratios=heights)  # type: ignore[arg-type]
    for name, encoding in skeletons.items():
        _draw_skeleton_input(panels[name], name, clip, encoding)
    for name, frames in videos.items():
        panel = panels[f"{name} infrared"]
        panel.imshow(np.hstack(list(frames)), cmap="gray", vmin=0, vmax=255)
        panel.set(title=f"{name}: infrared crop, {len(frames)} frames", xticks=[], yticks=[])
    _save(figure, path)


def _draw_skeleton_input(axes: Axes, name: str, clip: Clip, encoding: Encoding) -> None:
    encoded = encoding.encode_skeletons([clip])["skeleton"][0]
    if isinstance(encoding.skeleton, Kinematics):
        axes.imshow(encoded.T, cmap="RdBu_r", vmin=-1.5, vmax=1.5, aspect="auto", interpolation="nearest")
        kind, rows = "features", "Features"
    else:
        axes.imshow(encoded.transpose(1, 2, 0).clip(0, 1), aspect="auto", interpolation="nearest")
        spmf = isinstance(encoding.skeleton, Spmf)
        kind, rows = ("SPMF image", "Directions, then distances") if spmf else ("skeleton map", "Joints")
    axes.set(title=f"{name}: {kind}", xlabel="Time", ylabel=rows, xticks=[], yticks=[])


def _save(figure: Figure, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=110)
    except (OSError, ValueError) as error:
        raise InputError(path, f"cannot write the picture: {error}") from error
