"""Who looked at evidence, and who changed what."""

import time

from gatewatch_services.alerts.records import AuditEntry
from gatewatch_services.alerts.store.database import Database, matching


class Audit:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, actor: str, action: str, target: str = "", detail: str = "") -> None:
        statement = "INSERT INTO audit (stored, actor, action, target, detail) VALUES (?, ?, ?, ?, ?)"
        self._database.write(statement, (time.time(), actor, action, target, detail))

    def entries(
        self, target: str | None = None, before: int | None = None, limit: int = 50
    ) -> list[AuditEntry]:
        """Newest first."""
        where, values = matching({"target = ?": target, "seq < ?": before})
        query = f"SELECT * FROM audit WHERE {where} ORDER BY seq DESC LIMIT ?"
        return [AuditEntry(**row) for row in self._database.rows(query, (*values, limit))]
