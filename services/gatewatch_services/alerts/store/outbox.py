"""The log of events, and each destination's queue of those that it has yet to accept."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from gatewatch.settings.alerting import Filter
from gatewatch_services.alerts.events import SUBJECTS, EventData, EventType, make_event
from gatewatch_services.alerts.store.database import Database


class Logged(NamedTuple):
    seq: int
    body: str


class Outbox:
    def __init__(self, database: Database, station: str, routes: Mapping[str, Filter]) -> None:
        self._database, self._station, self._routes = database, station, routes
        self.listeners: set[Callable[[], None]] = set()
        """Called, on the writer's thread, when new events have been committed."""

    def add(self, event_type: EventType, data: EventData) -> None:
        """Call this inside the transaction that makes the change which the event reports."""
        body = make_event(self._station, event_type, data).model_dump_json()
        facts = SUBJECTS[event_type], getattr(data, "alert", None), getattr(data, "gate", None)
        with self._database.transaction() as sql:
            seq = sql.execute(
                "INSERT INTO events (stored, body) VALUES (?, ?)", (time.time(), body)
            ).lastrowid
            queued = [(name, seq) for name, only in self._routes.items() if only.passes(*facts)]
            sql.executemany("INSERT INTO outbox (destination, event) VALUES (?, ?)", queued)
            self._database.after_commit(self.announce)

    def announce(self) -> None:
        for listener in self.listeners.copy():
            listener()

    def latest(self) -> int:
        row = self._database.row("SELECT seq FROM sqlite_sequence WHERE name = 'events'")
        return row[0] if row else 0

    def after(self, seq: int, limit: int) -> list[Logged]:
        query = "SELECT seq, body FROM events WHERE seq > ? ORDER BY seq LIMIT ?"
        return [Logged(*row) for row in self._database.rows(query, (seq, limit))]

    def due(self, destination: str, limit: int) -> list[Logged]:
        query = """SELECT seq, body FROM outbox JOIN events ON seq = event
                   WHERE destination = ? AND due <= ? ORDER BY event LIMIT ?"""
        return [Logged(*row) for row in self._database.rows(query, (destination, time.time(), limit))]

    def delivered(self, destination: str, events: list[Logged]) -> None:
        with self._database.transaction() as sql:
            done = [(destination, event.seq) for event in events]
            sql.executemany("DELETE FROM outbox WHERE destination = ? AND event = ?", done)

    def postpone(self, destination: str, events: list[Logged], seconds: float) -> None:
        with self._database.transaction() as sql:
            later = [(time.time() + seconds, destination, event.seq) for event in events]
            sql.executemany("UPDATE outbox SET due = ? WHERE destination = ? AND event = ?", later)

    def backlog(self, destination: str) -> tuple[int, float | None]:
        """How many events wait, and since when the oldest has."""
        query = """SELECT waiting, stored FROM
                   (SELECT count(*) AS waiting, min(event) AS first FROM outbox WHERE destination = ?)
                   LEFT JOIN events ON seq = first"""
        waiting, since = self._database.rows(query, (destination,))[0]
        return waiting, since

    def expire(self, before: float) -> None:
        """An event that a destination still waits for is kept, however old."""
        names = list(self._routes)
        marks = ", ".join("?" * len(names))
        awaited = f"EXISTS (SELECT 1 FROM outbox WHERE event = seq AND destination IN ({marks}))"
        self._database.expire("events", before, awaited, names)
