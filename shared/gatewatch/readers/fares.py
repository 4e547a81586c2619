"""The fares CSV: `time,gate`, one row a validated fare."""

import re
import unicodedata
from array import array
from collections.abc import Collection, Iterator
from contextlib import closing
from os import PathLike

import numpy as np

from gatewatch.events import Fare
from gatewatch.readers import names
from gatewatch.readers.table import Table
from gatewatch.readers.text import TextFile
from gatewatch.readers.times import LATEST, WrittenTimes
from gatewatch.settings.reading import ReadingSettings

MAX_FARES = 5_000_000
MAX_GATES = 10_000
_GATE = ("gate", "gate(id|name|no|number)")


def read_fares(
    path: str | PathLike[str], gates: Collection[str] | None = None, settings: ReadingSettings | None = None
) -> Iterator[Fare]:
    """The fares in time order, whatever the file's order, each gate spelt as in `gates`.

    A fare that is missed makes its payer look like a cheat. So the whole file is checked, and held at
    12 bytes a fare, before this returns, and a gate that is not among `gates` is an error.
    """
    times, codes = array("d"), array("i")
    known = _Gates(gates)
    with closing(TextFile(path)) as file:
        file.peek()
        for line, time, gate in _rows(Table(file), settings or ReadingSettings()):
            if len(times) == MAX_FARES:
                raise file.error(
                    f"it holds more than the limit of {MAX_FARES:,} fares; split it by day", line
                )
            try:
                codes.append(known.code(gate))
            except ValueError as error:
                raise file.error(str(error), line) from None
            times.append(time)
    return (Fare(times[index], known.ids[codes[index]]) for index in np.argsort(times, kind="stable"))


def _rows(table: Table, settings: ReadingSettings) -> Iterator[tuple[int, float, str]]:
    header, time, gate = _header(table)
    columns = table.head[header].cells
    day = names.find(names.DATE, columns)
    table.start(table.head[header].line + 1, columns, max(time, gate, day or 0) + 1)

    def moment(cells: list[str]) -> str:
        return (
            cells[time]
            if day in (None, time) or len(cells[time]) > 18
            else f"{cells[day or 0]} {cells[time]}"
        )

    sample = [moment(row.cells) for row in table.head[header + 1 :] if len(row.cells) >= len(columns)]
    written = WrittenTimes(settings, sample)
    counted = None
    for line, cells in table.rows():
        try:
            if counted is None:
                counted = table.is_number(cells[time])
            seconds = table.number(cells[time]) if counted else written.seconds(moment(cells))
            if not abs(seconds) < LATEST:
                raise ValueError(f"{cells[time][:40]!r} is not a time in seconds")
        except ValueError as error:
            raise table.file.error(f"time: {error}", line) from None
        yield line, seconds, cells[gate]


def _header(table: Table) -> tuple[int, int, int]:
    """The header's place in the table's head, then the columns of the time and the gate."""
    found = [
        (names.find((*names.TIME, *names.DATE), row.cells), names.find(_GATE, row.cells))
        for row in table.head
    ]
    for index, (time, gate) in enumerate(found):
        if time is not None and gate is not None:
            return index, time, gate
    for row, (time, gate) in zip(table.head, found, strict=True):
        if time is not None or gate is not None:
            raise table.file.error(f"the column {'time' if time is None else 'gate'} is missing", row.line)
    raise table.file.error("the header time,gate is missing", 1)


class _Gates:
    """Numbers the gates, and knows `Gate 1` for `gate-1`."""

    def __init__(self, ids: Collection[str] | None) -> None:
        self.ids = list(ids or ())
        self._open = ids is None
        self._codes = {gate: code for code, gate in enumerate(self.ids)}

    def code(self, name: str) -> int:
        if name not in self._codes:
            if not name:
                raise ValueError("the gate is empty")
            if len(self._codes) >= MAX_GATES:
                raise ValueError(f"it names more than the limit of {MAX_GATES:,} gates")
            self._codes[name] = self._add(name) if self._open else self._match(name)
        return self._codes[name]

    def _add(self, name: str) -> int:
        self.ids.append(name)
        return len(self.ids) - 1

    def _match(self, name: str) -> int:
        alike = [code for code, gate in enumerate(self.ids) if _words(gate) == _words(name)]
        if len(alike) != 1:
            listed = ", ".join(self.ids[:8]) + (", ..." if len(self.ids) > 8 else "")
            raise ValueError(
                f"the site has no gate {name[:60]!r} (it has {listed}); "
                "correct the name, or remove the rows of gates that no camera watches"
            )
        return alike[0]


def _words(name: str) -> list[str]:
    return re.findall(r"\d+|[^\d\s_-]+", unicodedata.normalize("NFKC", name).casefold())
