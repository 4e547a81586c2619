"""Totals by gate and hour."""

from datetime import tzinfo
from typing import Any, Literal

from gatewatch.events import AlertKind
from gatewatch_services.alerts.records import moment
from gatewatch_services.alerts.store.database import Database, matching

Grouping = Literal["gate", "hour", "hour_of_day"]
Column = AlertKind | Literal["passages", "withheld", "dismissed"]

COLUMNS = ("passages", "jump_over", "sneak_under", "tailgate", "unpaid", "withheld", "dismissed")
HOUR = 3600


class Counts:
    def __init__(self, database: Database, zone: tzinfo | None) -> None:
        self._database, self._zone = database, zone

    def hour_of(self, seconds: float) -> int:
        """When the station's hour began, which in Delhi is not when UTC's did."""
        local = moment(seconds, self._zone)
        return round(local.replace(minute=0, second=0, microsecond=0).timestamp())

    def add(self, hour: int, gate: str, column: Column, amount: int = 1) -> None:
        statement = f"""INSERT INTO hourly (hour, gate, hour_of_day, {column}) VALUES (?, ?, ?, ?)
                        ON CONFLICT DO UPDATE SET {column} = {column} + excluded.{column}"""
        self._database.write(statement, (hour, gate, moment(hour, self._zone).hour, amount))

    def totals(
        self, by: list[Grouping], since: float | None, until: float | None, gate: str | None, limit: int
    ) -> list[dict[str, Any]]:
        """Over every hour that overlaps the span."""
        after = None if since is None else since - HOUR
        where, values = matching({"hour > ?": after, "hour < ?": until, "gate = ?": gate})
        keys = ", ".join(dict.fromkeys(by))
        sums = ", ".join(f"sum({column}) AS {column}" for column in COLUMNS)
        # The table's own order needs no sorting, so the limit ends the work early.
        order = ", ".join(key for key in ("hour", "gate", "hour_of_day") if key in by)
        query = f"SELECT {keys}, {sums} FROM hourly WHERE {where} GROUP BY {order} ORDER BY {order} LIMIT ?"
        return [dict(row) for row in self._database.rows(query, (*values, limit))]

    def reviews(self, since: float | None, until: float | None, gate: str | None) -> list[dict[str, Any]]:
        """How many alerts of each kind were confirmed and dismissed."""
        where, values = matching({"time >= ?": since, "time < ?": until, "gate = ?": gate})
        query = f"""SELECT alert, sum(status = 'confirmed') AS confirmed,
                    sum(status = 'dismissed') AS dismissed
                    FROM alerts WHERE status IN ('confirmed', 'dismissed') AND {where} GROUP BY alert"""
        return [dict(row) for row in self._database.rows(query, values)]
