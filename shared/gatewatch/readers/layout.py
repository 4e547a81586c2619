"""Which columns of a table of skeletons hold what, from its header or else from its numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, product, zip_longest

import numpy as np
from numpy.typing import NDArray

from gatewatch.readers import names
from gatewatch.readers.table import Row, Table
from gatewatch.readers.trackers import MAX_MISFIT, TRACKERS, Tracker, misfit, tracker_named_by
from gatewatch.settings.reading import ReadingSettings
from gatewatch.skeleton import CORE_JOINTS

HEADER_ROWS = 40
MAX_OTHER_COLUMNS = 12
MAX_COLUMNS_A_JOINT = 14

Fields = dict[str, int]
"""The columns of one joint's x, y, z and perhaps confidence."""


@dataclass(slots=True)
class Layout:
    first_line: int
    columns: list[str]
    joints: list[Fields] = field(default_factory=list)
    native_names: Sequence[str] = ()
    tracker: Tracker | None = None
    time: int | None = None
    date: int | None = None
    nanoseconds: int | None = None
    frame: int | None = None
    body: int | None = None
    joint: int | None = None
    """In a table with a row a joint, the column that says which; `joints` then has one entry."""
    own: bool = False
    """Gatewatch's skeleton CSV."""


def find_layout(table: Table, settings: ReadingSettings) -> Layout:
    line, columns = max(_headers(table), key=lambda header: _coordinates(header[1]), default=(1, []))
    if _coordinates(columns) < 3:
        return _unnamed_layout(table, settings)
    below = [row for row in table.head if row.line > line]
    if below and not any(character.isdigit() for cell in below[0].cells for character in cell):
        # A row of units.
        line = below[0].line
        units = zip_longest(columns, below.pop(0).cells, fillvalue="")
        columns = [f"{name} {unit}" if _is_unit(name, unit) else name for name, unit in units]
    layout = Layout(line + 1, columns)
    _find_other_columns(layout, [name if not names.joint_field(name) else "" for name in columns])
    try:
        _find_joints(layout, _numbers(table, below, len(columns)), settings)
    except ValueError as error:
        raise table.file.error(str(error), line) from None
    return layout


def best_tracker(positions: NDArray[np.floating], settings: ReadingSettings) -> Tracker:
    """Whose order `[rows, joints, 3]` are in. Raises ValueError if they make a person in nobody's."""
    count = positions.shape[1]
    having = [tracker for tracker in _trackers(settings) if len(tracker.native_names) == count]
    if not having:
        known = ", ".join(f"{tracker.name} {len(tracker.native_names)}" for tracker in _trackers(settings))
        raise ValueError(f"it has {count} unnamed joints a body, which fits no tracker ({known})")
    fits = {tracker: misfit(tracker.map.joints(positions)) for tracker in having}
    best = min(fits, key=fits.__getitem__)
    if MAX_MISFIT < fits[best] < np.inf and not settings.tracker:
        raise ValueError(
            f"in the order of {best.name}, its {count} joints do not make a person; "
            "name the joints, or insist with reading.tracker"
        )
    return best


def _trackers(settings: ReadingSettings) -> list[Tracker]:
    return [TRACKERS[settings.tracker]] if settings.tracker else list(TRACKERS.values())


def _headers(table: Table) -> Iterator[tuple[int, list[str]]]:
    """Each row that might name the columns, alone and under a row of group names, with its line."""
    rows = [row for row in table.head[:HEADER_ROWS] if any(cell.isalpha() for cell in "".join(row.cells))]
    yield from rows
    for upper, lower in pairwise(rows):
        if len(upper.cells) > 2:
            groups = accumulate(upper.cells + [""] * 2, lambda group, cell: cell or group)
            pairs = zip_longest(groups, lower.cells, fillvalue="")
            merged = [_merged(group, name) for group, name in pairs]
            yield lower.line, merged[: max(len(upper.cells), len(lower.cells))]


def _merged(group: str, name: str) -> str:
    is_other = names.find((*names.TIME, *names.BODY, *names.FRAME), [name]) is not None
    return name if is_other else f"{group} {name}".strip()


def _coordinates(columns: list[str]) -> int:
    return len({held for held in map(names.joint_field, columns) if held and held.field != "confidence"})


def _is_unit(name: str, unit: str) -> bool:
    return bool(names.length_unit(f" {unit}") if names.joint_field(name) else names.time_unit(unit))


def _find_other_columns(layout: Layout, columns: list[str]) -> None:
    layout.time = names.find(names.TIME, columns)
    layout.date = names.find(names.DATE, columns)
    if layout.time is None:
        layout.time, layout.date = layout.date, None
    elif names.time_unit(columns[layout.time]) == "s":
        layout.nanoseconds = names.find(names.NANOSECONDS, columns)
    layout.frame = names.find(names.FRAME, columns)
    layout.body = names.find(names.BODY, columns)


def _find_joints(layout: Layout, sample: NDArray[np.float64], settings: ReadingSettings) -> None:
    joints: dict[str | int | None, Fields] = {}
    for column, name in enumerate(layout.columns):
        if held := names.joint_field(name):
            fields = joints.setdefault(held.joint, {})
            if held.field in fields and held.field != "confidence" and held.joint is not None:
                raise ValueError(f"the columns {layout.columns[fields[held.field]]} and {name} mean the same")
            fields.setdefault(held.field, column)
    named = {joint: fields for joint, fields in joints.items() if isinstance(joint, str)}
    numbered = {joint: fields for joint, fields in joints.items() if isinstance(joint, int)}
    if max(len(named), len(numbered)) < 2:
        layout.joint = names.find(names.JOINT, layout.columns)
        if layout.joint is None or not set("xyz") <= set(joints.get(None, ())):
            raise ValueError("expected columns such as pelvis_x, or else joint, x, y and z")
        layout.joints = [joints[None]]
    elif len(named) >= len(numbered):
        called_time = layout.time is None or names.squash(layout.columns[layout.time]) == "time"
        layout.own = called_time and set(named) <= set(CORE_JOINTS) and len(named) > len(CORE_JOINTS) - 3
        wanted = CORE_JOINTS if layout.own else named
        missing = [
            f"{joint}_{axis}" for joint in wanted for axis in "xyz" if axis not in named.get(joint, ())
        ]
        if layout.own:
            missing += ["time"] * (layout.time is None and not settings.rate) + ["body"] * (
                layout.body is None
            )
        _require(missing)
        layout.native_names, layout.joints = list(named), list(named.values())
        layout.tracker = tracker_named_by(named)
    else:
        numbers = range(min(min(numbered), 1), max(numbered) + 1)
        _require(
            [f"{axis} of joint {n}" for n in numbers for axis in "xyz" if axis not in numbered.get(n, ())]
        )
        layout.joints = [numbered[number] for number in numbers]
        layout.tracker = best_tracker(sample[:, coordinate_columns(layout.joints)], settings)
        layout.native_names = layout.tracker.native_names


def coordinate_columns(joints: Sequence[Fields]) -> list[list[int]]:
    return [[fields[axis] for axis in "xyz"] for fields in joints]


def _require(missing: list[str]) -> None:
    if len(missing) == 1:
        raise ValueError(f"the column {missing[0]} is missing")
    if missing:
        raise ValueError(f"the columns {', '.join(missing[:6])}{', ...' * (len(missing) > 6)} are missing")


def _numbers(table: Table, rows: Sequence[Row], width: int) -> NDArray[np.float64]:
    """`[rows, width]`, NaN for whatever is no number."""
    rows = rows[:: 1 + len(rows) // 20]
    numbers = np.full((len(rows), width), np.nan)
    for values, row in zip(numbers, rows, strict=True):
        cells = row.cells[:width]
        values[: len(cells)] = [table.number(cell) if table.is_number(cell) else np.nan for cell in cells]
    return numbers


def _unnamed_layout(table: Table, settings: ReadingSettings) -> Layout:
    """Try every tracker at every place and spacing in the row, and keep the one that makes a person."""
    rows = [row for row in table.head if sum(map(table.is_number, row.cells)) >= 45]
    if _counts_up(rows):
        rows.pop(0)  # A header of column numbers.
    if not rows:
        raise table.file.error(
            "no skeletons found: expected a header such as time,body,pelvis_x,... or rows of a tracker's joints"
        )
    width = max(len(row.cells) - (not row.cells[-1]) for row in rows)
    sample = _numbers(table, rows, width)
    fits = []
    for tracker, stride in product(_trackers(settings), range(3, MAX_COLUMNS_A_JOINT + 1)):
        count = len(tracker.native_names)
        spare = width - count * stride
        for start in range(spare + stride - 2) if 0 <= spare <= MAX_OTHER_COLUMNS else ():
            columns = start + stride * np.arange(count)[:, None] + np.arange(3)
            # Spare columns count against a guess a little, since some trackers extend another's joints.
            fit = misfit(tracker.map.joints(sample[:, columns])) + 0.01 * spare
            fits.append((fit, tracker.name, start, stride))
    fit, name, start, stride = min(fits, default=(np.inf, "", 0, 0))
    if fit > MAX_MISFIT:
        raise table.file.error(
            f"its {width} columns are not any known tracker's joints; add a header with names such as pelvis_x",
            rows[0].line,
        )
    tracker = TRACKERS[name]
    starts = range(start, start + stride * len(tracker.native_names), stride)
    joints = [{"x": x, "y": x + 1, "z": x + 2} for x in starts]
    layout = Layout(
        rows[0].line, [f"column {n + 1}" for n in range(width)], joints, tracker.native_names, tracker
    )
    _find_states(layout, rows, stride)
    leading = min(joints[0].values())
    trailing = max(max(joints[-1].values()) + 1, leading + stride * len(joints))
    _find_unnamed_columns(layout, table, rows, [*range(leading), *range(trailing, width)])
    return layout


def _counts_up(rows: Sequence[Row]) -> bool:
    return bool(rows) and all(
        a.isdecimal() and b == str(int(a) + 1) for a, b in pairwise(rows[0].cells[-40:])
    )


def _find_states(layout: Layout, rows: Sequence[Row], stride: int) -> None:
    """The place beside each joint that holds only tracking states, of which most say "seen"."""
    for offset in (*range(3, stride), *range(-1, 2 - stride, -1)):
        columns = [fields["x"] + offset for fields in layout.joints]
        if columns[0] < 0 or columns[-1] >= len(layout.columns):
            continue
        cells = [row.cells[column] for row in rows if len(row.cells) > columns[-1] for column in columns]
        states = [names.confidence(cell) for cell in cells if cell]
        if (
            len(set(states)) <= 4
            and all(0 <= state <= 3 for state in states)
            and np.median(states or [0]) > 0
        ):
            for fields, column in zip(layout.joints, columns, strict=True):
                fields["confidence"] = column
            return


def _find_unnamed_columns(layout: Layout, table: Table, rows: Sequence[Row], spare: list[int]) -> None:
    """A column that keeps rising is the time, or the frame if it rises by ones; one before the joints that
    tells the rows of a frame apart is the body."""
    first_joint = layout.joints[0]["x"]
    variety = 0
    for column in spare:
        cells = [row.cells[column] for row in rows if len(row.cells) > column and row.cells[column]]
        if cells and all(map(table.is_number, cells)):
            with np.errstate(all="ignore"):
                steps = np.diff([table.number(cell) for cell in cells])
            if (steps >= 0).all() and np.count_nonzero(steps) > len(steps) / 8:
                if np.median(steps[steps > 0]) == 1:
                    layout.frame = column
                elif layout.time is None:
                    layout.time = column
                continue
        elif cells and layout.time is None and all(":" in cell for cell in cells):
            layout.time = column
            continue
        if column < first_joint and variety < len(set(cells)) <= max(len(cells) / 5, 1):
            layout.body, variety = column, len(set(cells))
