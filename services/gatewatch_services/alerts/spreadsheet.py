"""Alerts as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
import sqlite3
from collections.abc import Iterable, Iterator
from datetime import tzinfo

from gatewatch_services.alerts.records import moment

TEXTS = (
    "id",
    "camera",
    "gate",
    "direction",
    "alert",
    "behaviour",
    "status",
    "reason",
    "label",
    "note",
    "reviewer",
)
HEADER = ("time", "seconds", *TEXTS, "reviewed", "confidence")

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff0b\uff0d\uff1d\uff20]")


def as_text(cell: str | None) -> str:
    """An apostrophe in front stops a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell and _FORMULA.match(cell) else cell or ""


def csv_chunks(pages: Iterable[list[sqlite3.Row]], zone: tzinfo | None) -> Iterator[str]:
    def local(seconds: float | None) -> str:
        return "" if seconds is None else moment(seconds).astimezone(zone).isoformat(timespec="milliseconds")

    yield "\ufeff" + ",".join(HEADER) + "\r\n"  # Without the mark, Excel does not read UTF-8.
    for page in pages:
        chunk = io.StringIO()
        csv.writer(chunk, quoting=csv.QUOTE_NONNUMERIC).writerows(
            (
                local(row["time"]),
                row["time"],
                *(as_text(row[column]) for column in TEXTS),
                local(row["reviewed"]),
                row["confidence"],
            )
            for row in page
        )
        yield chunk.getvalue()
