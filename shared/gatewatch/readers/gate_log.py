"""Tables of things that happened at gates, such as fares and labels: a time and some words a row."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from os import PathLike
from typing import NamedTuple

from gatewatch.readers import names
from gatewatch.readers.table import Table
from gatewatch.readers.text import TextFile
from gatewatch.readers.times import LATEST, WrittenTimes, looks_dated, with_date
from gatewatch.settings.reading import ReadingSettings

MAX_ROWS = 5_000_000
MAX_GATES = 10_000
GATE = ("gate", "gate(id|name|no|number)")

Columns = Mapping[str, Sequence[str]]
"""The patterns of the names that each column goes by."""


class Entry(NamedTuple):
    line: int
    time: float
    words: dict[str, str]


def read_entries(
    path: str | PathLike[str], required: Columns, optional: Columns, settings: ReadingSettings | None
) -> Iterator[Entry]:
    """In the file's order. Raises InputError if a row's time or a `required` cell is empty."""
    with closing(TextFile(path)) as file:
        file.peek()
        table = Table(file)
        header, columns = _header(table, {"time": (*names.TIME, *names.DATE), **required}, optional)
        line, titles = table.head[header]
        time, day = columns.pop("time"), names.find(names.DATE, titles)
        table.start(line + 1, titles, max(time, day or 0, *(columns[name] for name in required)) + 1)

        def moment(cells: list[str]) -> str:
            return cells[time] if day is None or day == time else with_date(cells[day], cells[time])

        sample = [
            moment(row.cells) for row in table.head[header + 1 :] if len(row.cells) > max(time, day or 0)
        ]
        written = WrittenTimes(settings or ReadingSettings(), sample)
        counted = bool(sample) and table.is_number(sample[0]) and not looks_dated(sample[0])
        for count, (line, cells) in enumerate(table.rows()):
            if count == MAX_ROWS:
                raise file.error(f"it holds more than the limit of {MAX_ROWS:,} rows; split it by day", line)
            try:
                seconds = table.number(cells[time]) if counted else written.seconds(moment(cells))
                if not abs(seconds) < LATEST:
                    raise ValueError(f"{cells[time][:40]!r} is not a time in seconds")
            except ValueError as error:
                raise file.error(f"time: {error}", line) from None
            words = {name: cells[column] for name, column in columns.items() if column < len(cells)}
            for name in required:
                if not words[name]:
                    raise file.error(f"the {name} is empty", line)
            yield Entry(line, seconds, words)


def _header(table: Table, required: Columns, optional: Columns) -> tuple[int, dict[str, int]]:
    """The header's place in the table's head, and the columns that it has."""

    def columns(index: int) -> dict[str, int]:
        places = ((name, names.find(patterns, table.head[index].cells)) for name, patterns in wanted.items())
        return {name: place for name, place in places if place is not None}

    wanted = {**optional, **required}
    index = max(range(len(table.head)), key=lambda index: len(columns(index).keys() & required), default=None)
    if index is None or not columns(index):
        raise table.file.error(f"the header {','.join(required)} is missing", 1)
    if missing := [name for name in required if name not in columns(index)]:
        raise table.file.error(f"the column {missing[0]} is missing", table.head[index].line)
    return index, columns(index)


class GateNames:
    """Numbers the gates, and knows `Gate 1` for `gate-1`."""

    def __init__(self, ids: Collection[str] | None) -> None:
        self.ids = list(ids or ())
        self._open = ids is None
        self._codes = {gate: code for code, gate in enumerate(self.ids)}

    def code(self, name: str) -> int:
        """The gate's place in `ids`. Raises ValueError, with the cause."""
        if name not in self._codes:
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
