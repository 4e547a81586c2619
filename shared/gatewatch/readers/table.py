"""Delimited text as people save it: any separator, either decimal mark, blank rows, a title on top."""

import csv
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gatewatch.readers.text import TextFile
from gatewatch.readers.vectors import components, holds_vectors

HEAD_ROWS = 200
MAX_COLUMNS = 2000
SEPARATORS = "\t;|, "
_BLANK = SEPARATORS + '"`\0\xa0'
_NO_VALUE = ("", "nan", "-nan", "-nan(ind)", "na", "n/a", "#n/a", "null", "none", "-", "∞", "-∞")
_POINT_DECIMAL, _COMMA_DECIMAL = re.compile(r"-?\d+\.\d+"), re.compile(r"-?\d+,\d+")


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True, slots=True)
class Block:
    """Some rows of a table, by column."""

    lines: NDArray[np.int64]
    numbers: NDArray[np.float64]
    """`[rows, number columns]`, NaN where a cell is empty."""
    texts: dict[int, list[str]]


class Table:
    """Read `head` to find the columns, call `start` to say where the data begins, then read on once."""

    def __init__(self, file: TextFile, *, vectors: bool = False) -> None:
        """With `vectors`, cells such as `(0.1, 0.2, 2.5)` read as three."""
        self.file = file
        blocks = file.blocks()
        first = next(blocks, (1, []))
        self._blocks = chain([first], blocks)
        self._first_line, self._names, self._width = 1, list[str](), 0
        self._header_lines: set[str] = set()
        self._first_lines = first[1]
        sample = list(islice(filter(_has_content, self._first_lines), 60))
        self.separator = _separator(sample)
        self._unpacks = False
        if vectors:
            self._unpacks = any(holds_vectors(row.cells) for row in islice(self._rows(*first), 8))
        self.head = list(islice(self._rows(*first), HEAD_ROWS))
        later = self._first_lines[self.head[-1].line :] if self.head else []
        later = [line for line in later if line.count('"') % 2 == 0]
        self.sample = self.head[::-1][:: 1 + len(self.head) // 20]
        self.sample += self._rows(self.head[-1].line + 1, later[:: 1 + len(later) // 40]) if later else []
        """Rows from all over the first block, since a recording may start with nobody in view."""
        cells = [cell for row in self.sample for cell in row.cells[:60]]
        commas, points = (
            sum(map(bool, map(form.fullmatch, cells))) for form in (_COMMA_DECIMAL, _POINT_DECIMAL)
        )
        self.decimal_mark = "," if commas > points else "."

    def start(self, line: int, names: Sequence[str], width: int) -> None:
        """Data starts at `line`. A row must reach `width` cells, and has none beyond those in `names`."""
        self._first_line, self._names, self._width = line, list(names), width
        self._header_lines = set(self._first_lines[: line - 1])  # Joined files repeat them.
        self._first_lines = []

    def rows(self) -> Iterator[Row]:
        """The data, a row at a time."""
        for first, lines in self._data():
            yield from map(self._check, self._rows(first, lines))

    def blocks(self, numbers: Sequence[int], texts: Sequence[int], *, least: int) -> Iterator[Block]:
        """The data in these columns. A row may also stop within `least` cells, as when nobody is in view."""
        cut: Row | None = None
        for first, lines in self._data():
            kept = [index for index, line in enumerate(lines) if _has_content(line)]
            if not kept:
                continue
            if cut:
                self._check(cut)
            block = self._parse_tidy([lines[index] for index in kept], np.add(kept, first), numbers, texts)
            if not block:
                rows = list(self._rows(first, lines))
                for row in rows:
                    row.cells.extend([""] * (self._width - len(row.cells)) * (len(row.cells) <= least))
                if least and rows and len(rows[-1].cells) < self._width:
                    cut = rows.pop()
                block = self._parse_untidy(rows, numbers, texts)
            yield block
        if cut:  # A recorder was stopped in mid-row.
            logging.getLogger("gatewatch").warning(
                "%s", self.file.error("left out, as it is cut short", cut.line)
            )

    def number(self, cell: str) -> float:
        """NaN for an empty cell. Raises ValueError, with the cause, for one that is no number."""
        text = cell if self.decimal_mark == "." else cell.replace(".", "?").replace(",", ".")
        try:
            return float(text.replace("_", "?"))  # Python would read 12_30_05 as one number.
        except ValueError:
            return _untidy_number(cell, self.decimal_mark)

    def is_number(self, cell: str) -> bool:
        try:
            return not np.isnan(self.number(cell))
        except ValueError:
            return False

    def _data(self) -> Iterator[tuple[int, list[str]]]:
        """Blocks of lines below the header, with none ending inside a quoted cell."""
        held: list[str] = []
        for first, lines in self._blocks:
            first, lines, held = first - len(held), held + lines, []
            skipped = max(self._first_line - first, 0)
            lines = ["" if line in self._header_lines else line for line in lines[skipped:]]
            odd = [index for index, line in enumerate(lines) if '"' in line and line.count('"') % 2]
            if len(odd) % 2 and len(lines) - odd[-1] < HEAD_ROWS:
                lines, held = lines[: odd[-1]], lines[odd[-1] :]
            yield first + skipped, lines
        if held:
            yield first + skipped + len(lines), held

    def _rows(self, first: int, lines: Iterable[str]) -> Iterator[Row]:
        spaced = self.separator == " "
        reader = csv.reader(
            (line.expandtabs().strip() + "\n" if spaced else line + "\n" for line in lines),
            delimiter=self.separator,
            skipinitialspace=True,
        )
        line = first
        try:
            for cells in reader:
                if len(cells) > MAX_COLUMNS:
                    raise self.file.error(f"the row has more than the limit of {MAX_COLUMNS:,} cells", line)
                if any(cell.count("\n") > 1 and self.separator in cell for cell in cells[-1:]):
                    raise self.file.error("a quotation mark opens here and is not closed", line)
                if _has_content("".join(cells)):
                    cells = [cell.strip().strip("\0") for cell in cells]
                    yield Row(line, list(chain(*map(components, cells))) if self._unpacks else cells)
                line = first + reader.line_num
        except csv.Error as error:
            raise self.file.error(f"a quotation mark opens here and is not closed ({error})", line) from None

    def _check(self, row: Row) -> Row:
        if any(row.cells[len(self._names) :]) or len(row.cells) < self._width:
            cause = f"the row has {len(row.cells)} cells where {len(self._names)} are expected"
            raise self.file.error(cause, row.line)
        return row

    def _parse_tidy(
        self, lines: list[str], line_numbers: NDArray[np.int64], numbers: Sequence[int], texts: Sequence[int]
    ) -> Block | None:
        """Arrow's parser, ten times faster than ours; None for anything that it cannot vouch for."""
        import pyarrow as pa
        from pyarrow import csv as arrow_csv

        width = lines[0].count(self.separator) + 1
        if self._unpacks or not self._width <= width <= len(self._names) + 1:
            return None
        types = {str(column): pa.float64() for column in numbers} | {str(c): pa.string() for c in texts}
        types |= {str(column): pa.null() for column in range(len(self._names), width)}
        content = "\n".join(lines).encode()
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(content),
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=len(content) + 1, column_names=list(map(str, range(width)))
                ),
                arrow_csv.ParseOptions(delimiter=self.separator),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    decimal_point=self.decimal_mark,
                    null_values=["", " "],
                ),
                memory_pool=pa.system_memory_pool(),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows != len(lines):
            return None
        batches = table.select(range(len(numbers))).to_batches()
        values = np.concatenate([batch.to_tensor(null_to_nan=True).to_numpy() for batch in batches])
        words = {c: [cell.strip(' "\t\0') for cell in table.column(str(c)).to_pylist()] for c in texts}
        return Block(line_numbers, values, words)

    def _parse_untidy(self, rows: Iterable[Row], numbers: Sequence[int], texts: Sequence[int]) -> Block:
        checked = list(map(self._check, rows))
        values = np.empty((len(checked), len(numbers)))
        for index, (line, cells) in enumerate(checked):
            parsed = []
            for column in numbers:
                try:
                    parsed.append(self.number(cells[column]))
                except ValueError as error:
                    raise self.file.error(f"{self._names[column]}: {error}", line) from None
            values[index] = parsed
        words = {column: [row.cells[column] for row in checked] for column in texts}
        return Block(np.array([row.line for row in checked], np.int64), values, words)


def _has_content(line: str) -> bool:
    return bool(line.lstrip(_BLANK)) and not line.startswith("```")


def _separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def agreement(separator: str) -> float:
        unquoted = (re.sub(r'"[^"]*"', "_", line).rstrip(separator) for line in lines)
        cells = Counter(len(line.split(separator.strip(" ") or None)) for line in unquoted)
        several = [count for width, count in cells.items() if width > 1]
        # Rows that end in empty cells differ in width, so having the separator at all counts too.
        score = sum(several) + max(several, default=0) / 2
        return score / 2 if separator == " " else score

    return max(SEPARATORS, key=agreement)


def _untidy_number(cell: str, decimal_mark: str) -> float:
    text = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").strip()
    if text.lower() in _NO_VALUE:
        return np.nan
    other = "," if decimal_mark == "." else "."
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}[{other}]\d{{3}}", text):
        raise ValueError(
            f"{cell!r} could hold a decimal mark or a thousands mark; write it without the latter"
        )
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{other} ']\d{{3}})+([{decimal_mark}]\d*)?", text):
        text = re.sub(f"[{other} ']", "", text)
    try:
        return float(text.replace(",", ".").replace("_", "?"))
    except ValueError:
        raise ValueError(f"{cell[:40]!r} is not a number") from None
