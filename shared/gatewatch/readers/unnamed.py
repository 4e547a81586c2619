"""Which columns of a table of skeletons hold what, when only its numbers can tell."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gatewatch.readers import names
from gatewatch.readers.layout import (
    Fields,
    Layout,
    column_cells,
    find_other_columns,
    numbers_in,
    sample_numbers,
    trackers_allowed,
)
from gatewatch.readers.table import Row, Table
from gatewatch.readers.times import looks_written
from gatewatch.readers.trackers import JOINT_COUNTS, MAX_MISFIT, Tracker, misfit
from gatewatch.settings.reading import ReadingSettings

MAX_OTHER_COLUMNS = 12
MAX_COLUMNS_A_JOINT = 14
_FEWEST_NUMBERS = 3 * min(JOINT_COUNTS)


class _Guess(NamedTuple):
    tracker: Tracker
    columns: NDArray[np.integer]
    """`[joints, 3]`"""
    spare: int
    """How many columns belong to no joint."""


def unnamed_layout(table: Table, settings: ReadingSettings) -> Layout:
    wide = [row for row in table.head if len(row.cells) >= _FEWEST_NUMBERS]
    header = None
    while wide and _is_header(table, wide[0].cells):
        header = wide.pop(0)  # The last of them, since a title may stand above it.
    layout, spare = _wide_layout(table, wide, settings) if wide else _long_layout(table, settings)
    if header:
        find_other_columns(layout, table, [name if n in spare else "" for n, name in enumerate(header.cells)])
    if layout.time is None:
        _find_unnamed_columns(layout, table, spare)
    return layout


def _is_header(table: Table, cells: list[str]) -> bool:
    """Words, or the columns' own numbers."""
    if looks_written(cells[0]):
        return False  # A frame with nobody in it.
    counts_up = all(a.isdecimal() and b == str(int(a[:9]) + 1) for a, b in pairwise(cells[-40:]))
    return counts_up or not any(map(table.is_number, cells))


def _wide_layout(table: Table, rows: Sequence[Row], settings: ReadingSettings) -> tuple[Layout, list[int]]:
    """Try every tracker at every place and spacing in the row, and keep the one that makes a person."""
    width = max(len(row.cells) for row in rows) - all(not row.cells[-1] for row in rows)
    sample = sample_numbers(table, rows[0].line, width)
    guesses = [guess for tracker in trackers_allowed(settings) for guess in _guesses(tracker, width)]
    # Spare columns count against a guess a little, since some trackers extend another's joints.
    fits = [
        misfit(guess.tracker.map.joints(sample[:, guess.columns])) + 0.01 * guess.spare for guess in guesses
    ]
    fit = min(fits, default=np.inf)
    if fit > MAX_MISFIT and not (settings.tracker and fit < np.inf):
        cause = f"its {width} columns are no known tracker's joints; add a header with names such as pelvis_x"
        raise table.file.error(cause, rows[0].line)
    tracker, columns, spare = guesses[fits.index(fit)]
    joints = [dict(zip("xyz", joint, strict=True)) for joint in columns.tolist()]
    layout = Layout(rows[0].line, _numbered(width), joints, tracker.native_names, tracker)
    _find_states(layout, table, stride=joints[1]["x"] - joints[0]["x"])
    first = min(joints[0].values())
    return layout, [*range(first), *range(first + width - spare, width)]


def _guesses(tracker: Tracker, width: int) -> Iterator[_Guess]:
    count = len(tracker.native_names)
    joints, axes = np.arange(count)[:, None], np.arange(3)
    for each in range(3, MAX_COLUMNS_A_JOINT + 1):
        if not 0 <= (spare := width - count * each) <= MAX_OTHER_COLUMNS:
            continue
        orders = [each * joints + axes + before for before in range(each - 2)]
        if each == 3:
            orders.append(joints + count * axes)  # Every x, then every y, then every z.
        elif each in (4, 5, 7, 8) and spare <= 4:
            orders.append(3 * joints + axes)  # All positions, then states, pixels or quaternions.
        for order, start in product(orders, range(spare + 1)):
            yield _Guess(tracker, order + start, spare)


def _long_layout(table: Table, settings: ReadingSettings) -> tuple[Layout, list[int]]:
    """A row a joint: x, y and z, most often after a column that goes round the joints' names or numbers."""
    width = len(table.head[-1].cells) if table.head else 0
    rows = [row for row in table.head if len(row.cells) == width and any(map(table.is_number, row.cells))]
    for column in range(width - 3):
        joints = [names.joint_named(row.cells[column][:100]) for row in rows]
        count = len(set(joints))
        if None in joints or not 15 <= count <= len(joints) / 2 or joints[count:] != joints[:-count]:
            continue
        for x in range(column + 1, width - 2):
            if len({row.cells[x] for row in rows if table.is_number(row.cells[x])}) > 10:
                layout = Layout(rows[0].line, _numbered(width), [_axes(x)], joint=column)
                _find_states(layout, table, width - column)
                return layout, list(range(column))
    numbers = np.array([numbers_in(table, row.cells) for row in rows]).reshape(len(rows), width)
    for tracker, x in product(trackers_allowed(settings), range(min(width - 2, MAX_OTHER_COLUMNS))):
        count = len(tracker.native_names)
        bodies = numbers[: len(rows) // count * count, x : x + 3].reshape(-1, count, 3)
        if len(bodies) > 3 and misfit(tracker.map.joints(bodies)) < MAX_MISFIT:
            layout = Layout(rows[0].line, _numbered(width), [_axes(x)], tracker=tracker, in_turn=True)
            _find_states(layout, table, width - x)
            return layout, list(range(x))
    raise table.file.error(
        "no skeletons found: expected a header such as time,body,pelvis_x, or rows of a tracker's joints"
    )


def _axes(x: int) -> Fields:
    return {"x": x, "y": x + 1, "z": x + 2}


def _numbered(width: int) -> list[str]:
    return [f"column {number + 1}" for number in range(width)]


def _find_states(layout: Layout, table: Table, stride: int) -> None:
    """The place beside each joint that holds only tracking states, of which the commonest is not "unseen"."""
    rows = [row.cells for row in table.sample if row.line >= layout.first_line]
    for offset in (*range(3, stride), *range(-1, 2 - stride, -1)):
        columns = [fields["x"] + offset for fields in layout.joints]
        if columns[0] < 0 or columns[-1] >= len(layout.columns) or (offset < 0 and len(columns) == 1):
            continue
        bodies = (
            [names.confidence(row[column]) for column in columns] for row in rows if len(row) > columns[-1]
        )
        states = [state for body in bodies if any(state > 0 for state in body) for state in body]
        if states and set(states) <= {0, 1, 2, 3} and np.median(states) > 0:
            for fields, column in zip(layout.joints, columns, strict=True):
                fields["confidence"] = column
            return


def _find_unnamed_columns(layout: Layout, table: Table, spare: list[int]) -> None:
    """A column that keeps rising is the time, or the frame if it rises by ones.

    One before the joints that holds a few values is the body.
    """
    variety = 0
    for column in spare:
        first, spread = (column_cells(rows, layout, column) for rows in (table.head, sorted(table.sample)))
        cells = first + spread
        if first and all(map(table.is_number, cells)):
            with np.errstate(all="ignore"):
                steps, strides = (np.diff([table.number(cell) for cell in part]) for part in (first, spread))
            rises = (steps > 0).sum() > len(steps) / 8 or (strides > 0).sum() > len(strides) / 2
            if rises and (steps >= 0).all() and (strides >= 0).all():
                if 1 in steps and np.median(steps[steps > 0]) == 1:
                    layout.frame = column
                elif layout.time is None:
                    layout.time = column
                continue
        elif cells and layout.time is None and all(map(looks_written, cells)):
            layout.time = column
            continue
        if column < layout.joints[0]["x"] and variety < len(set(first)) <= max(len(first) / 4, 1):
            layout.body, variety = column, len(set(first))
