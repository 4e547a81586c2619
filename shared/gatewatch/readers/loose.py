"""Bodies that a file gives one at a time, joint by joint, as JSON and tables with a row a joint do."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gatewatch.readers.assembly import SAMPLE_ROWS, Rows, Source
from gatewatch.readers.layout import best_tracker
from gatewatch.readers.text import TextFile
from gatewatch.readers.trackers import JointMap, Tracker, numbering, tracker_named_by
from gatewatch.settings.reading import LengthUnit, ReadingSettings, TimeUnit

BLOCK_ROWS = 1000
MAX_EMPTY_START = 500_000
"""Frames with nobody in them before the first body: over four hours."""
UNSEEN = (np.nan, np.nan, np.nan)

Joints = dict[str | int, Any]
"""Each joint's x, y and z, by its name or number."""


class Body(NamedTuple):
    line: int
    stamp: float | None
    id: str
    joints: Joints
    """Empty for a frame with nobody in it."""


def loose_source(
    file: TextFile,
    container: str,
    bodies: Iterator[Body],
    settings: ReadingSettings,
    timed: bool,
    time_unit: TimeUnit | None = None,
    units: LengthUnit | None = None,
) -> Source:
    """The first bodies settle which joints the file has."""
    start: list[Body] = []
    sample: list[Body] = []
    for body in bodies:
        start.append(body)
        sample += [body] * bool(body.joints)
        if len(sample) == SAMPLE_ROWS or len(start) == MAX_EMPTY_START:
            break
    if not sample:
        which = "first " * (len(start) == MAX_EMPTY_START)
        raise file.error(
            f"no skeletons found in its {which}{len(start):,} frames" if start else "it holds no frames"
        )

    labels = list(dict.fromkeys(label for body in sample for label in body.joints if label != ""))
    if not labels:
        raise file.error("none of its joints has a known name", sample[0].line)
    numbers = [label for label in labels if isinstance(label, int)]
    tracker: Tracker | None
    if len(numbers) == len(labels):
        labels = list(numbering(numbers))
        try:
            tracker = best_tracker(_positions(file, sample, labels), settings)
        except ValueError as error:
            raise file.error(str(error), sample[0].line) from None
        joint_map = tracker.map
    else:
        named = [label for label in labels if isinstance(label, str)]
        labels, tracker, joint_map = list(named), tracker_named_by(named), JointMap(named)

    def blocks(bodies: Iterator[Body]) -> Iterator[Rows]:
        while block := list(islice(bodies, BLOCK_ROWS)):
            stamps = None if sample[0].stamp is None else np.array([body.stamp for body in block], float)
            joints = joint_map.joints(_positions(file, block, labels))
            yield Rows(np.array([body.line for body in block]), stamps, [body.id for body in block], joints)

    form, rate = (f"{tracker.name} {container}", tracker.rate) if tracker else (container, None)
    return Source(form, joint_map.joint_names, blocks(chain(start, bodies)), timed, time_unit, units, rate)


def _positions(file: TextFile, bodies: Sequence[Body], labels: Sequence[str | int]) -> NDArray[np.float64]:
    positions = np.full((len(bodies), len(labels), 3), np.nan)
    for row, body in enumerate(bodies):
        if isinstance(labels[0], int) and len(body.joints) > len(labels):
            raise file.error(
                f"this body has {len(body.joints)} joints, and the first had {len(labels)}", body.line
            )
        if body.joints:
            try:
                positions[row] = np.array([body.joints.get(label, UNSEEN) for label in labels], float)
            except (ValueError, TypeError, OverflowError):
                raise file.error("a joint's position is not three numbers", body.line) from None
    return positions
