"""A text file, gzipped or not, read a block at a time."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from gatewatch.errors import InputError

BLOCK = 1 << 20
MAX_LINE = 100_000


class TextFile:
    """Reads once from start to end, so that a pipe will do. Every line end reads as a line feed."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = path
        try:
            self._raw = Path(path).open("rb")  # noqa: SIM115
        except OSError as error:
            raise self.error(error.strerror or str(error)) from error
        self._size = os.fstat(self._raw.fileno()).st_size
        stream = gzip.GzipFile(fileobj=self._raw) if Path(path).suffix.lower() == ".gz" else self._raw
        self._text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
        self._peeked = ""

    def close(self) -> None:
        self._raw.close()

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(self.path, cause, line)

    @property
    def progress(self) -> float:
        return min(self._raw.tell() / self._size, 1) if self._size else 0

    def peek(self) -> str:
        """The first block, which `read` will give again."""
        self._peeked = self.read()
        if "\0" in self._peeked[:200]:
            raise self.error("it is not UTF-8 text; if it came from a spreadsheet, save it as CSV UTF-8")
        if not self._peeked.strip():
            raise self.error("the file is empty")
        return self._peeked

    def read(self) -> str:
        """The next block, or nothing at the end."""
        block, self._peeked = self._peeked, ""
        try:
            return block or self._text.read(BLOCK)
        except (OSError, EOFError, zlib.error) as error:
            raise self.error(f"the file is damaged or cut short ({error})") from error

    def blocks(self) -> Iterator[tuple[int, list[str]]]:
        """Blocks of whole lines, each with the number of its first."""
        number, rest, block = 1, "", self.read()
        while block:
            lines = (rest + block).split("\n")
            if max(map(len, lines)) > MAX_LINE:
                line = number + next(index for index, text in enumerate(lines) if len(text) > MAX_LINE)
                raise self.error(f"the line is longer than the limit of {MAX_LINE:,} characters", line)
            block = self.read()
            rest = lines.pop() if block else ""
            yield number, lines
            number += len(lines)
