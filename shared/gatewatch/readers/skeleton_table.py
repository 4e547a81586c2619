"""Tables of skeletons: Gatewatch's own CSV, and whatever people dump from their trackers."""

from collections.abc import Iterator
from itertools import chain, cycle

import numpy as np
from numpy.typing import NDArray

from gatewatch.readers import names
from gatewatch.readers.assembly import OR_IGNORE_TIMES, Rows, Source
from gatewatch.readers.layout import column_cells, coordinate_columns, named_layout
from gatewatch.readers.loose import Body, loose_source
from gatewatch.readers.table import Block, Table
from gatewatch.readers.text import TextFile
from gatewatch.readers.times import WrittenTimes, looks_dated, with_date
from gatewatch.readers.trackers import JointMap
from gatewatch.readers.unnamed import unnamed_layout
from gatewatch.settings.reading import ReadingSettings, TimeUnit


def read_table(file: TextFile, settings: ReadingSettings) -> Source:
    return _SkeletonTable(Table(file, vectors=True), settings).source()


class _SkeletonTable:
    def __init__(self, table: Table, settings: ReadingSettings) -> None:
        self._table, self._settings = table, settings
        self._layout = layout = named_layout(table, settings) or unnamed_layout(table, settings)
        self._timed = layout.time is not None and not settings.rate
        self._stamp = layout.time if self._timed else layout.frame
        self._written: WrittenTimes | None = None
        times = self._sample(layout.time) if self._timed else []
        if times and (looks_dated(times[0]) or not table.is_number(times[0])):
            self._written = WrittenTimes(settings, self._sample(layout.date) + times)

        self._coordinates = list(chain(*coordinate_columns(layout.joints)))
        states = [fields["confidence"] for fields in layout.joints if "confidence" in fields]
        self._states = states if len(states) == len(layout.joints) else []
        self._worded_states = any(cell[0].isalpha() for cell in self._sample(states[0] if states else None))
        stamps = [self._stamp, layout.date if self._written else layout.nanoseconds if self._timed else None]
        self._stamps = [column for column in stamps if column is not None]
        self._texts = [column for column in (layout.body, layout.joint) if column is not None]
        self._numbers = list(self._coordinates)
        (self._texts if self._worded_states else self._numbers).extend(self._states)
        (self._texts if self._written else self._numbers).extend(self._stamps)

    def source(self) -> Source:
        layout = self._layout
        self._table.start(layout.first_line, layout.columns, max(self._numbers + self._texts) + 1)
        # A tracker's recorder may write only the time when nobody is there.
        least = 0 if layout.own else min(self._coordinates) + 1
        blocks = self._table.blocks(self._numbers, self._texts, least=least)
        time_unit: TimeUnit | None = None
        if self._timed and self._stamp is not None:
            time_unit = "s" if self._written or layout.own else names.time_unit(layout.columns[self._stamp])
        units = names.length_unit(layout.columns[self._coordinates[0]]) or ("m" if layout.own else None)
        if layout.joint is not None or layout.in_turn:
            bodies = self._gathered(blocks)
            return loose_source(
                self._table.file, "table", bodies, self._settings, self._timed, time_unit, units
            )
        joint_map, tracker = JointMap(layout.native_names), layout.tracker
        return Source(
            "gatewatch csv" if layout.own else f"{tracker.name} table" if tracker else "table",
            joint_map.joint_names,
            (self._rows(block, joint_map) for block in blocks),
            self._timed,
            time_unit,
            units,
            rate=tracker.rate if tracker else None,
            strict=layout.own,
        )

    def _sample(self, column: int | None) -> list[str]:
        return column_cells(self._table.head, self._layout, column)

    def _rows(self, block: Block, joint_map: JointMap) -> Rows:
        if self._layout.slots:
            return self._side_by_side(block, joint_map)
        joints = joint_map.joints(self._positions(block), self._confidence(block))
        bodies = self._bodies(block)
        if self._layout.own and "" in bodies:
            nameless = np.array([not body for body in bodies]) & ~np.isnan(joints).all(axis=(1, 2))
            if nameless.any():
                raise self._table.file.error("the body is empty", int(block.lines[nameless.argmax()]))
        return Rows(block.lines, self._stamps_of(block), bodies, joints)

    def _side_by_side(self, block: Block, joint_map: JointMap) -> Rows:
        slots, stamps, confidence = self._layout.slots, self._stamps_of(block), self._confidence(block)
        shape = (len(block.lines) * len(slots), len(self._layout.native_names))
        return Rows(
            block.lines.repeat(len(slots)),
            None if stamps is None else stamps.repeat(len(slots)),
            list(slots) * len(block.lines),
            joint_map.joints(
                self._positions(block).reshape(*shape, 3),
                None if confidence is None else confidence.reshape(shape),
            ),
        )

    def _gathered(self, blocks: Iterator[Block]) -> Iterator[Body]:
        """The bodies of a table with a row a joint. A body ends when one of its joints comes round again."""
        body: Body | None = None
        column, tracker = self._layout.joint, self._layout.tracker
        turns = cycle(range(len(tracker.native_names) if tracker else 0))
        for block in blocks:
            stamps, confidence = self._stamps_of(block), self._confidence(block)
            positions = self._positions(block)[:, 0]
            if confidence is not None:
                positions[confidence[:, 0] <= 0] = np.nan
            labels: Iterator[str | int | None] = (
                turns if column is None else map(names.joint_named, block.texts[column])
            )
            for row, (name, joint) in enumerate(zip(self._bodies(block), labels, strict=False)):
                stamp = None if stamps is None else stamps[row]
                if joint is None:
                    continue
                if body and (name != body.id or joint in body.joints):
                    yield body
                    body = None
                if not body:
                    body = Body(int(block.lines[row]), stamp, name, {})
                body.joints[joint] = positions[row]
        if body:
            yield body

    def _positions(self, block: Block) -> NDArray[np.float64]:
        return block.numbers[:, : len(self._coordinates)].reshape(-1, len(self._layout.joints), 3)

    def _confidence(self, block: Block) -> NDArray[np.float64] | None:
        if not self._states:
            return None
        if self._worded_states:
            return np.array(
                [list(map(names.confidence, block.texts[column])) for column in self._states], float
            ).T
        return block.numbers[:, len(self._coordinates) :][:, : len(self._states)]

    def _bodies(self, block: Block) -> list[str]:
        return ["1"] * len(block.lines) if self._layout.body is None else block.texts[self._layout.body]

    def _stamps_of(self, block: Block) -> NDArray[np.float64] | None:
        if self._stamp is None:
            return None
        if not self._written:
            stamps = block.numbers[:, -len(self._stamps) :]
            return stamps[:, 0] + stamps[:, 1] / 1e9 if len(self._stamps) == 2 else stamps[:, 0]
        seconds: list[float] = []
        try:
            for parts in zip(*(block.texts[column] for column in reversed(self._stamps)), strict=True):
                seconds.append(self._written.seconds(with_date(*parts) if len(parts) == 2 else parts[0]))
        except ValueError as error:
            way_out = "" if self._layout.own or "reading." in str(error) else OR_IGNORE_TIMES
            raise self._table.file.error(f"time: {error}{way_out}", int(block.lines[len(seconds)])) from None
        return np.array(seconds)
