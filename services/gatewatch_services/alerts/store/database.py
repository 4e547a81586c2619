"""The SQLite file: its schema's versions, one writer, and readers that never wait for it."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from gatewatch.errors import InputError

# A released script never changes. A new version of the schema is the next number.
MIGRATIONS = sorted(Path(__file__).with_name("schema").glob("*.sql"), key=lambda script: int(script.stem))
APPLICATION_ID = int.from_bytes(b"GATE")
BUSY_SECONDS = 30
DELETE_BATCH = 2000

Values = Sequence[Any] | Mapping[str, Any]


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._readers: SimpleQueue[sqlite3.Connection] = SimpleQueue()
        self._on_commit: list[Callable[[], None]] = []
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():  # Closing an open database's file would drop SQLite's locks on it.
                path.touch(mode=0o600)
            self._writer = self._connect()
            self._migrate()
        except OSError as error:
            raise InputError(path, f"cannot be opened: {error.strerror}") from error
        except sqlite3.DatabaseError as error:
            raise InputError(path, f"cannot be opened: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        # FULL, because offsets are committed on the strength of a transaction: it must outlive a power cut.
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
        return connection

    def _migrate(self) -> None:
        (version,) = self._writer.execute("PRAGMA user_version").fetchone()
        (application,) = self._writer.execute("PRAGMA application_id").fetchone()
        if application != APPLICATION_ID and self._writer.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(self.path, "is some other program's database")
        if version > len(MIGRATIONS):
            raise InputError(self.path, f"has schema {version}, from a newer Gatewatch")
        self._writer.execute("PRAGMA journal_mode = WAL")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}"
            with self._writer:
                self._writer.executescript(f"BEGIN IMMEDIATE; {script.read_text('utf-8')}; {stamp}")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. One opened inside another joins it."""
        with self._lock:
            if self._writer.in_transaction:
                yield self._writer
                return
            self._on_commit = []
            self._writer.execute("BEGIN IMMEDIATE")
            with self._writer:
                yield self._writer
            callbacks = self._on_commit
        for callback in callbacks:
            callback()

    def after_commit(self, callback: Callable[[], None]) -> None:
        """Call this once the open transaction is safe, and not at all if it fails."""
        if callback not in self._on_commit:
            self._on_commit.append(callback)

    def write(self, statement: str, values: Values = ()) -> int:
        """Returns the number of rows changed."""
        with self.transaction() as connection:
            return connection.execute(statement, values).rowcount

    def rows(self, query: str, values: Values = ()) -> list[sqlite3.Row]:
        """Reads what has been committed."""
        try:
            reader = self._readers.get_nowait()
        except Empty:
            reader = self._connect()
        try:
            return reader.execute(query, values).fetchall()
        finally:
            self._readers.put(reader)

    def row(self, query: str, values: Values = ()) -> sqlite3.Row | None:
        return next(iter(self.rows(query, values)), None)

    def expire(self, table: str, before: float, unless: str = "0", values: Sequence[Any] = ()) -> None:
        """Delete the oldest rows, in batches so short that an alert never waits long for the writer."""
        oldest = f"SELECT seq FROM {table} WHERE NOT ({unless}) ORDER BY seq LIMIT {DELETE_BATCH}"
        while self.write(f"DELETE FROM {table} WHERE seq IN ({oldest}) AND stored < ?", (*values, before)):
            pass

    def close(self) -> None:
        while not self._readers.empty():
            self._readers.get().close()
        with self._lock:
            self._writer.close()


def matching(conditions: Mapping[str, Any]) -> tuple[str, list[Any]]:
    """A WHERE clause and its values, from the conditions whose value is not None.

    A list fills the `?` of `x IN (?)`. Any other value fills each `?` of its condition.
    """
    clauses, values = ["1"], list[Any]()
    for clause, value in conditions.items():
        if isinstance(value, list):
            clauses.append(clause.replace("?", ", ".join("?" * len(value))))
            values += value
        elif value is not None:
            clauses.append(clause)
            values += [value] * clause.count("?")
    return " AND ".join(clauses), values
