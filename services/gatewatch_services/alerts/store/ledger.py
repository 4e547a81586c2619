"""Passages, alerts and their reviews."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field

from gatewatch.clips import Clip
from gatewatch.errors import GatewatchError
from gatewatch.events import AlertKind, Ruling
from gatewatch_services.alerts.records import ALERT_KINDS, Alert, Label, Status, StoredPassage
from gatewatch_services.alerts.store.audit import Audit
from gatewatch_services.alerts.store.counts import Counts
from gatewatch_services.alerts.store.database import Database, matching
from gatewatch_services.alerts.store.evidence import Evidence
from gatewatch_services.alerts.store.outbox import Outbox

Text = Annotated[str, Field(max_length=200)]
Seconds = Annotated[float, Field(allow_inf_nan=False)]

SEARCHED = " OR ".join(f"{column} LIKE ? ESCAPE '\\'" for column in ("id", "gate", "reason", "note"))
LIKE_ESCAPES = str.maketrans({character: f"\\{character}" for character in "\\%_"})


class UnknownAlertError(GatewatchError):
    pass


class ReviewError(GatewatchError):
    """The review does not fit the alert as it now stands."""


class Span(BaseModel):
    gate: Text | None = None
    since: Seconds | None = Field(None, description="Seconds on the cameras' clock, inclusive.")
    until: Seconds | None = Field(None, description="Likewise, exclusive.")

    def conditions(self) -> dict[str, Any]:
        return {"gate = ?": self.gate, "time >= ?": self.since, "time < ?": self.until}


class Search(Span):
    status: list[Status] = Field(
        [], max_length=10, description="Every status but withheld, if none is given."
    )
    alert: list[AlertKind] = Field([], max_length=10)
    text: Text | None = Field(None, description="Part of the id, gate, reason or note.")

    def conditions(self) -> dict[str, Any]:
        pattern = f"%{self.text.translate(LIKE_ESCAPES)}%" if self.text else None
        status = {"status IN (?)": self.status} if self.status else {"status != ?": "withheld"}
        return super().conditions() | status | {"alert IN (?)": self.alert or None, f"({SEARCHED})": pattern}


class Ledger:
    def __init__(self, database: Database, counts: Counts, outbox: Outbox, evidence: Evidence, audit: Audit):
        self._database, self._counts, self._outbox = database, counts, outbox
        self._evidence, self._audit = evidence, audit

    def record(self, ruling: Ruling, clip: Clip) -> bool:
        """Store a ruling with its counts, event and evidence. Returns False for a repeat."""
        fields = ruling.as_json()
        fields |= {"stored": time.time(), "hour": self._counts.hour_of(fields["time"])}
        with self._database.transaction() as sql:
            columns = ["stored", *StoredPassage.model_fields]
            if not _insert(sql, "passages", {column: fields[column] for column in columns}):
                return False
            if (ruling.alert or ruling.withheld) and not self._record_alert(sql, ruling, fields):
                return False
            self._evidence.keep(ruling, clip)
            self._counts.add(fields["hour"], fields["gate"], "passages")
        return True

    def _record_alert(self, sql: sqlite3.Connection, ruling: Ruling, fields: dict[str, Any]) -> bool:
        status = "new" if ruling.alert else "withheld"
        said = {"alert": ruling.alert or ruling.withheld, "status": status, "reason": ruling.reason or ""}
        alert = Alert(**fields | said)
        row = alert.model_dump() | {key: fields[key] for key in ("stored", "hour")}
        if not _insert(sql, "alerts", row | {"opinions": json.dumps(row["opinions"])}):
            return False
        self._counts.add(row["hour"], alert.gate, ruling.alert or "withheld")
        self._outbox.add("gatewatch.alert.raised" if ruling.alert else "gatewatch.alert.withheld", alert)
        return True

    def review(
        self, alert_id: str, status: Status, actor: str, label: Label | None = None, note: str | None = None
    ) -> Alert:
        """Acknowledge, confirm or dismiss. A later review replaces an earlier; the audit trail has both."""
        with self._database.transaction() as sql:
            row = sql.execute("SELECT * FROM alerts WHERE id = ?", (alert_id,)).fetchone()
            old = _alert(row)
            if old.status == "withheld":
                raise ReviewError("this alert was withheld, so there is nothing to review")
            if status == "acknowledged" and old.status != "new":
                raise ReviewError(f"{old.reviewer} has already {old.status} this alert")
            label = _fitting_label(old, status, label)
            note = old.note if note is None else note or None
            change = {
                "status": status,
                "label": label,
                "note": note,
                "reviewer": actor,
                "reviewed": time.time(),
            }
            settings = ", ".join(f"{column} = :{column}" for column in change)
            sql.execute(f"UPDATE alerts SET {settings} WHERE id = :id", change | {"id": alert_id})
            if moved := (status == "dismissed") - (old.status == "dismissed"):
                self._counts.add(row["hour"], old.gate, "dismissed", moved)
                self._counts.add(row["hour"], old.gate, old.alert, -moved)
            new = old.model_copy(update=change)
            self._outbox.add("gatewatch.alert.reviewed", new)
            self._audit.add(actor, status, alert_id, ": ".join(filter(None, (label, note))))
        return new

    def alert(self, alert_id: str) -> Alert:
        return _alert(self._database.row("SELECT * FROM alerts WHERE id = ?", (alert_id,)))

    def alerts(self, search: Search, before: str | None = None, limit: int = 50) -> list[Alert]:
        """Newest first. `before` is the id of the last one on the page before."""
        return [_alert(row) for row in self._page("alerts", search, before, limit)]

    def passages(self, span: Span, before: str | None = None, limit: int = 50) -> list[StoredPassage]:
        return [StoredPassage(**row) for row in self._page("passages", span, before, limit)]

    def pages(self, search: Search, size: int = 1000) -> Iterator[list[sqlite3.Row]]:
        """Every match, as raw rows, with no read left open between pages."""
        before = None
        while page := self._page("alerts", search, before, size):
            yield page
            before = page[-1]["id"]

    def _page(self, table: str, span: Span, before: str | None, limit: int) -> list[sqlite3.Row]:
        earlier = f"(time, seq) < (SELECT time, seq FROM {table} WHERE id = ?)"
        where, values = matching(span.conditions() | {earlier: before})
        query = f"SELECT * FROM {table} WHERE {where} ORDER BY time DESC, seq DESC LIMIT ?"
        return self._database.rows(query, (*values, limit))

    def unreviewed(self) -> int:
        return int(self._database.rows("SELECT count(*) FROM alerts WHERE status = 'new'")[0][0])

    def last_passage(self, gate: str) -> float | None:
        query = "SELECT max(time) FROM passages WHERE gate = ?"
        last: float | None = self._database.rows(query, (gate,))[0][0]
        return last


def _insert(sql: sqlite3.Connection, table: str, row: Mapping[str, Any]) -> bool:
    marks = ", ".join("?" * len(row))
    statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks}) ON CONFLICT (id) DO NOTHING"
    return sql.execute(statement, tuple(row.values())).rowcount > 0


def _alert(row: sqlite3.Row | None) -> Alert:
    if row is None:
        raise UnknownAlertError("there is no such alert")
    return Alert(**dict(row) | {"opinions": json.loads(row["opinions"])})


def _fitting_label(alert: Alert, status: Status, label: Label | None) -> Label | None:
    """A dismissal with no label says nothing of what happened, so training must not take it for `normal`."""
    if status == "acknowledged":
        return None
    label = label or (alert.alert if status == "confirmed" else "unclear")
    if (label in ALERT_KINDS) != (status == "confirmed"):
        raise ReviewError(f"an alert cannot be {status} as {label}")
    return label
