"""The records of a JSON or JSON Lines file of any size, one at a time.

Streaming parsers refuse the bare `NaN` that the ZED SDK writes, so the standard decoder does the work.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from gatewatch.readers.text import BLOCK, TextFile

MAX_DEPTH = 12
_SPACE = re.compile(r"\s*")
_OPENING = re.compile(r"[\[{]")
_CLOSINGS = re.compile(r"[\]}\s]*")
_DECODER = json.JSONDecoder()


class Record(NamedTuple):
    line: int
    key: str | None
    """What the enclosing object calls it."""
    value: dict[str, Any] | list[Any]


class JsonStream:
    def __init__(self, file: TextFile, is_record: Callable[[object], bool]) -> None:
        self._file, self._is_record = file, is_record
        self._text, self._at, self._line, self._ended = "", 0, 1, False

    def records(self) -> Iterator[Record]:
        """The outermost values that `is_record` accepts. It is offered none longer than a block."""
        while self._next():
            yield from self._value(None, 0)
            if self._next() == ",":
                self._move(self._at + 1)

    def _value(self, key: str | None, depth: int) -> Iterator[Record]:
        if depth > MAX_DEPTH:
            raise self._file.error(f"it is nested deeper than the limit of {MAX_DEPTH}", self._line)
        opening = self._next()
        if opening not in ("[", "{"):
            self._scalar()
            return
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except (ValueError, RecursionError):
            pass  # Too long or damaged: going through its members will tell which.
        else:
            if wanted := self._is_record(value):
                yield Record(self._line, key, value)
            if wanted or not _OPENING.search(self._text, self._at + 1, end):
                self._move(end)
                return
        yield from self._members("]" if opening == "[" else "}", depth)

    def _members(self, closing: str, depth: int) -> Iterator[Record]:
        self._move(self._at + 1)
        while self._next() != closing:
            key = None
            if closing == "}":
                key = str(self._scalar())
                self._expect(":")
            yield from self._value(key, depth + 1)
            if self._next() != closing:
                self._expect(",")
                # A recorder that writes a comma after each frame leaves one at the very end.
                if self._next() == closing and not _CLOSINGS.fullmatch(self._text, self._at):
                    raise self._invalid("a value")
        self._move(self._at + 1)

    def _scalar(self) -> object:
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except (ValueError, RecursionError):
            raise self._invalid("a value") from None
        self._move(end)
        return value

    def _expect(self, mark: str) -> None:
        if self._next() != mark:
            raise self._invalid(repr(mark))
        self._move(self._at + 1)

    def _invalid(self, expected: str) -> Exception:
        found = self._text[self._at : self._at + 20]
        cause = f"expected {expected} at {found!r}" if found else "the file is cut short"
        return self._file.error(f"not valid JSON: {cause}", self._line)

    def _next(self) -> str:
        """The next character that is no space, with a block of text in hand beyond it."""
        while True:
            if not self._ended and len(self._text) - self._at < BLOCK:
                block = self._file.read()
                self._text, self._at, self._ended = self._text[self._at :] + block, 0, not block
            elif (space := _SPACE.match(self._text, self._at)) and space.end() > self._at:
                self._move(space.end())
            else:
                return self._text[self._at : self._at + 1]

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to
