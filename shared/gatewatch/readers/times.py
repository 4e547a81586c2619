"""Times as people write them, and the unit of a clock that only counts."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import cast
from zoneinfo import ZoneInfo

import numpy as np

from gatewatch.settings.reading import DateOrder, ReadingSettings, TimeUnit
from gatewatch.skeleton import Floats

SECONDS: dict[TimeUnit, float] = {"s": 1, "ms": 1e-3, "us": 1e-6, "100ns": 1e-7, "ns": 1e-9}
LATEST = 1e11
"""Seconds. No clock in use has counted further: .NET's, from the year 1, stands at 6.4e10."""
DAY = 86_400

_MOMENT = re.compile(
    r"(?P<date>.{6,40}?[^\d:]|)"
    r"(?P<hour>\d{1,2})(?P<mark>[:._-])(?P<minute>\d\d?)(?P=mark)(?P<second>\d\d?)"
    r"(?:(?:[.,]|(?P=mark))(?P<fraction>\d+))?"
    r"\s*(?P<half>[ap]\.?m\.?)?\s*(?P<zone>z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_MINUTES_AND_SECONDS = re.compile(r"(\d{1,4}):(\d\d)(?:[.,]|:(?=\d{3}$))(\d+)")
_DAYS_AND_TIME = re.compile(r"(\d{1,4})(?:\.| days?,? )(\d\d?):(\d\d):(\d\d(?:\.\d+)?)")  # .NET, pandas.
_WITH_UNIT = re.compile(r"(\d+(?:[.,]\d+)?) ?([mun]?s)")
_DOTNET_DATE = re.compile(r"/Date\((\d+)(?:[+-]\d{4})?\)/")
_CTIME = re.compile(r"([A-Za-z]{3} [A-Za-z]{3} +\d\d?) (\S+) (\d{4})")
_DIGITS_ONLY = re.compile(
    r"(20\d\d)(0[1-9]|1[0-2])([0-3]\d)[_ T-]?([0-2]\d)([0-5]\d)([0-5]\d)(?:[._-](\d+)|(\d{3}|\d{6}))?"
)
_YEAR_FIRST = re.compile(r"(\d{4})\D?(\d\d?)\D?(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([./-])\s?(\d\d?)\2\s?(\d{4}|\d\d)")
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d[T ]\d\d(:\d\d:\d\d|\d{4})", re.IGNORECASE)


class WrittenTimes:
    """Reads one file's dates and times, in the file's order, as seconds since 1970.

    A time with no date counts from midnight, and carries on past the next.
    """

    def __init__(self, settings: ReadingSettings, sample: Iterable[str] = ()) -> None:
        """`sample` is some of the file's times, of which one may show whether days or months come first."""
        self._zone: tzinfo = UTC if settings.timezone == "UTC" else ZoneInfo(settings.timezone)
        self._order = settings.date_order or next(filter(None, map(_evident_order, sample)), None)
        self._previous, self._previous_text = -math.inf, ""

    def seconds(self, text: str) -> float:
        """Raises ValueError, with the cause."""
        if text and text == self._previous_text:  # The next body of the same frame.
            return self._previous
        try:
            self._previous, self._previous_text = self._read(text[:100]), text
        except OverflowError:
            raise ValueError(f"{text[:40]!r} is out of range") from None
        return self._previous

    def _read(self, text: str) -> float:
        if dated := _DIGITS_ONLY.fullmatch(text):
            text = "{}-{}-{} {}:{}:{}.".format(*dated.groups()) + (dated[7] or dated[8] or "0")
        if _ISO.match(text):
            try:
                return self._timestamp(datetime.fromisoformat(text))
            except ValueError:
                pass  # Nearly ISO, such as with "PM" or "UTC" after it.
        if (counted_seconds := _counted(text)) is not None:
            return counted_seconds
        parts = _MOMENT.fullmatch(_CTIME.sub(r"\1 \3 \2", text))
        if not parts or (not parts["date"] and parts["mark"] != ":" and not parts["fraction"]):
            raise ValueError(
                f"{text[:40]!r} is not a time with seconds, such as 12.5 or 2026-01-31T08:00:12.5Z"
            )
        hour, minute, second = int(parts["hour"]), int(parts["minute"]), int(parts["second"])
        if parts["half"]:
            hour = hour % 12 + 12 * (parts["half"][0] in "pP")
        digits = parts["fraction"] or "0"
        # In 8:00:12:50 the last field counts milliseconds; in 8:00:12.50 it is a decimal fraction.
        counted = parts.string[parts.end("second") :][:1] not in ".,"
        fraction = float("0." + (digits.zfill(3) if counted else digits))
        try:
            if parts["date"]:
                day = _date(parts["date"].strip(" ,-_Tt"), self._order)
                clock = time(hour, minute, second, tzinfo=_offset(parts["zone"]))
                return self._timestamp(datetime.combine(day, clock)) + fraction
        except ValueError as error:
            raise ValueError(f"{text[:40]!r}: {error}") from None
        seconds = hour * 3600 + minute * 60 + second + fraction
        return seconds + DAY * round(max(self._previous - seconds, 0) / DAY - 0.25)

    def _timestamp(self, moment: datetime) -> float:
        if moment.tzinfo:
            return moment.timestamp()
        first, second = (moment.replace(tzinfo=self._zone, fold=fold).timestamp() for fold in (0, 1))
        # The hour that repeats when the clocks go back.
        return second if first < self._previous - 60 and second > first else first


def looks_written(text: str) -> bool:
    """Whether this has the shape of a time of day, with or without a date."""
    return bool(_MOMENT.fullmatch(text[:100])) or looks_dated(text) or _counted(text[:100]) is not None


def looks_dated(text: str) -> bool:
    """Whether digits that might pass for a counter spell a date and time, as 20260131080012500 does."""
    return bool(_DIGITS_ONLY.fullmatch(text))


def with_date(day: str, moment: str) -> str:
    """A date column and a time column as one text, unless the time has a date of its own."""
    return f"{day} {moment}" if ":" in moment[:3] else moment


def likely_unit(first: float, step: float) -> TimeUnit | None:
    """The unit of a counter that starts at `first` and advances by `step` a frame, if any is believable."""
    for unit, seconds in SECONDS.items():
        if 1.2e9 < first * seconds < 4e9 and (not step or step * seconds > 1e-3):  # Unix time.
            return unit
    if not step:
        return "s" if abs(first) < 1e6 else "us"
    unit = min(SECONDS, key=lambda unit: abs(math.log(step) + math.log(SECONDS[unit] * 15)))
    return unit if 1 / 250 < step * SECONDS[unit] < 0.9 else None


def minute_turns(before: Floats, after: Floats) -> list[int]:
    """Where a supposed counter leaps as a clock's digits do, from 080059980 to 080100013."""
    leaps = np.flatnonzero(np.abs(after - before - 40_100) < 100).tolist()
    return [row for row in leaps if after[row] % 100_000 < 200 and before[row] % 100_000 < 60_000]


def _counted(text: str) -> float | None:
    """The seconds in a stopwatch's or a counter's reading, if `text` is one."""
    if parts := _MINUTES_AND_SECONDS.fullmatch(text):
        return int(parts[1]) * 60 + float(f"{parts[2]}.{parts[3]}")
    if parts := _DAYS_AND_TIME.fullmatch(text):
        return int(parts[1]) * DAY + int(parts[2]) * 3600 + int(parts[3]) * 60 + float(parts[4])
    if parts := _WITH_UNIT.fullmatch(text):
        return float(parts[1].replace(",", ".")) * SECONDS[cast(TimeUnit, parts[2])]
    if parts := _DOTNET_DATE.fullmatch(text):
        return int(parts[1]) / 1000
    return None


def _evident_order(text: str) -> DateOrder | None:
    parts = _YEAR_LAST.match(text)
    if parts and max(int(parts[1]), int(parts[3])) > 12:
        return "day_first" if int(parts[1]) > 12 else "month_first"
    return None


@lru_cache(maxsize=64)
def _date(text: str, order: DateOrder | None) -> date:
    if parts := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, parts.groups()))
    if parts := _YEAR_LAST.fullmatch(text):
        first, second, year = int(parts[1]), int(parts[3]), int(parts[4])
        order = order or _evident_order(text) or ("day_first" if parts[2] == "." or first == second else None)
        if not order:
            raise ValueError("the day or the month could come first; set reading.date_order")
        day, month = (first, second) if order == "day_first" else (second, first)
        return date(year if year > 99 else 2000 + year, month, day)
    from dateutil import parser

    # dateutil fills in whatever the text lacks, so a whole date is one that two defaults agree on.
    one, other = (parser.parse(text, default=datetime(2000 + n, n, n), ignoretz=True).date() for n in (1, 3))
    if one != other:
        raise ValueError("the date lacks its day, month or year")
    return one


def _offset(zone: str | None) -> tzinfo | None:
    if not zone:
        return None
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return timezone(-offset if "-" in zone else offset)
