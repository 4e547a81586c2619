"""Which columns of a table of skeletons hold what, according to its header."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise, zip_longest

import numpy as np
from numpy.typing import NDArray

from gatewatch.readers import names
from gatewatch.readers.table import Row, Table
from gatewatch.readers.trackers import MAX_MISFIT, TRACKERS, Tracker, misfit, tracker_named_by
from gatewatch.settings.reading import ReadingSettings
from gatewatch.skeleton import CORE_JOINTS

HEADER_ROWS = 40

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
    in_turn: bool = False
    """A row a joint, and no column says which: they come in `tracker`'s order."""
    slots: Sequence[str] = ()
    """In a table with a row a frame, the bodies that stand side by side; `joints` has each one's in turn."""
    own: bool = False
    """Gatewatch's skeleton CSV."""


def named_layout(table: Table, settings: ReadingSettings) -> Layout | None:
    """None if no header names the joints' columns."""
    line, columns = max(_headers(table), key=lambda header: _coordinates(header[1]), default=(1, []))
    if _coordinates(columns) < 3 or _has_only_axes(columns):
        return None
    below = [row for row in table.head if row.line > line]
    if below and not any(character.isdigit() for cell in below[0].cells for character in cell):
        # A row of units.
        line = below[0].line
        units = zip_longest(columns, below[0].cells, fillvalue="")
        columns = [f"{name} {unit}" if _is_unit(name, unit) else name for name, unit in units]
    layout = Layout(line + 1, columns)
    find_other_columns(layout, table, [name if not _meaning(name) else "" for name in columns])
    try:
        _find_bodies(layout, sample_numbers(table, line + 1, len(columns)), settings)
    except ValueError as error:
        raise table.file.error(str(error), line) from None
    return layout


def best_tracker(positions: NDArray[np.floating], settings: ReadingSettings) -> Tracker:
    """Whose order `[rows, joints, 3]` are in. Raises ValueError if they make a person in nobody's."""
    count = positions.shape[1]
    having = [tracker for tracker in trackers_allowed(settings) if len(tracker.native_names) == count]
    if not having:
        known = ", ".join(
            f"{tracker.name} {len(tracker.native_names)}" for tracker in trackers_allowed(settings)
        )
        raise ValueError(f"it has {count} unnamed joints a body, which fits no tracker ({known})")
    fits = {tracker: misfit(tracker.map.joints(positions)) for tracker in having}
    best = min(fits, key=fits.__getitem__)
    if MAX_MISFIT < fits[best] < np.inf and not settings.tracker:
        raise ValueError(
            f"in the order of {best.name}, its {count} joints do not make a person; "
            "name the joints, or insist with reading.tracker"
        )
    return best


def trackers_allowed(settings: ReadingSettings) -> list[Tracker]:
    return [TRACKERS[settings.tracker]] if settings.tracker else list(TRACKERS.values())


def _headers(table: Table) -> Iterator[tuple[int, list[str]]]:
    """Each row that might name the columns, alone and under a row of group names, with its line."""
    rows = [row for row in table.head[:HEADER_ROWS] if any(cell.isalpha() for cell in "".join(row.cells))]
    yield from rows
    for upper, lower in pairwise(rows):
        if len(upper.cells) > 2:
            pairs = zip_longest(_groups(upper.cells + [""] * 2), lower.cells, fillvalue="")
            merged = [_merged(group, name) for group, name in pairs]
            yield lower.line, merged[: max(len(upper.cells), len(lower.cells))]
    width = max((len(row.cells) for row in table.sample), default=0)
    yield from ((row.line, _with_axes(row.cells, width)) for row in rows[:5])


def _groups(cells: list[str]) -> list[str]:
    """A blank cell belongs with the one before it."""
    return list(accumulate(cells, lambda group, cell: cell or group, initial=""))[1:]


def _with_axes(cells: list[str], width: int) -> list[str]:
    """A header that names each joint but not its axes, which then come first among the joint's columns."""
    runs = [(name, len(list(run))) for name, run in groupby(_groups(cells))]
    joints = {name for name, _ in runs if isinstance(names.joint_named(name[:100]), str)}
    shared = (width - len(runs)) // max(len(joints), 1) + 1
    columns: list[str] = []
    for name, count in runs:
        if name in joints:
            count = count if len(cells) > 3 * len(joints) - 3 else shared
            columns += [f"{name} {axis}" for axis in "xyz"] + [""] * (count - 3)
        else:
            columns += [name] + [""] * (count - 1)
    # Otherwise they may be the joints' states or angles, or a vector may start with something else.
    return columns + [""] * (width - len(columns)) if len(joints) >= 8 and shared == 3 else []


def _merged(group: str, name: str) -> str:
    is_other = names.find((*names.TIME, *names.BODY, *names.FRAME), [name]) is not None
    return name if is_other else f"{group} {name}".strip()


def _coordinates(columns: list[str]) -> int:
    return len({held for held in map(_meaning, columns) if held and held.field != "confidence"})


def _meaning(column: str) -> names.JointField | None:
    return names.joint_field(names.slot(column)[1])


def _has_only_axes(columns: list[str]) -> bool:
    """x, y and z, once or many times, and nothing that says of which joint. pandas adds .1, .2 and so on."""
    held = [_meaning(re.sub(r"\.\d+$", "", name)) for name in columns]
    bare = names.JointField(None, "x") in map(_meaning, columns) and all(
        each.joint is None for each in filter(None, held)
    )
    return bare and names.find(names.JOINT, columns) is None


def _is_unit(name: str, unit: str) -> bool:
    return bool(names.length_unit(f" {unit}") if names.joint_field(name) else names.time_unit(unit))


def find_other_columns(layout: Layout, table: Table, columns: list[str]) -> None:
    """The time, frame and body, among `columns`, in which the joints' own are blank."""

    def variety(column: int | None) -> int:
        return len(set(column_cells(table.head, layout, column)))

    whole_seconds = [name * (names.time_unit(name) == "s") for name in columns]
    split = any(whole_seconds) and names.find(names.NANOSECONDS, columns) is not None
    layout.time = names.find(names.TIME, whole_seconds if split else columns)
    # Beside a time of day in whole seconds there is often the sensor's own clock.
    other = names.find(names.TIME[:3], [name * (n != layout.time) for n, name in enumerate(columns)])
    if not split and variety(other) > 8 * variety(layout.time):
        layout.time = other
    layout.date = names.find(names.DATE, columns)
    if layout.time is None:
        layout.time, layout.date = layout.date, None
    elif split:
        layout.nanoseconds = names.find(names.NANOSECONDS, columns)
    layout.frame = names.find(names.FRAME, columns)
    layout.body = body = names.find(names.BODY, columns)
    if body is not None and 20 < variety(body) == len(column_cells(table.head, layout, body)):
        layout.body = None if names.squash(columns[body]) == "id" else body  # It numbers the rows.


def column_cells(rows: Sequence[Row], layout: Layout, column: int | None) -> list[str]:
    """Those of the data that are not empty."""
    data = (cells for line, cells in rows if line >= layout.first_line)
    return [cells[column] for cells in data if column is not None and len(cells) > column and cells[column]]


def _find_bodies(layout: Layout, sample: NDArray[np.float64], settings: ReadingSettings) -> None:
    parts = [names.slot(name) if _meaning(name) else ("", "") for name in layout.columns]
    slots = list(dict.fromkeys(slot for slot, name in parts if slot and name))
    if len(slots) < 2:
        _find_joints(layout, [name for _, name in parts], sample, settings)
        return
    joints, orders = list[Fields](), set()
    for slot in slots:
        _find_joints(layout, [name * (of == slot) for of, name in parts], sample, settings)
        joints += layout.joints
        orders.add(tuple(layout.native_names))
    if len(orders) > 1 or layout.joint is not None:
        raise ValueError("the bodies in a row do not all have the same joints")
    layout.joints, layout.slots, layout.body = joints, slots, None


def _find_joints(
    layout: Layout, columns: list[str], sample: NDArray[np.float64], settings: ReadingSettings
) -> None:
    joints: dict[str | int | None, Fields] = {}
    for column, name in enumerate(columns):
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
            missing += ["time"] * (layout.time is None and not settings.rate)
            missing += ["body"] * (layout.body is None)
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


def sample_numbers(table: Table, first_line: int, width: int) -> NDArray[np.float64]:
    """Some of the data as `[rows, width]`, NaN for whatever is no number."""
    rows = [row for row in table.sample if row.line >= first_line]
    numbers = np.full((len(rows), width), np.nan)
    for values, row in zip(numbers, rows, strict=True):
        values[: len(row.cells)] = numbers_in(table, row.cells[:width])
    return numbers


def numbers_in(table: Table, cells: list[str]) -> list[float]:
    return [table.number(cell) if table.is_number(cell) else np.nan for cell in cells]
