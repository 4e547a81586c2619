"""The conditions under which alerts are withheld: each gate's mode, and the faults that stand."""

import math
import time
from collections.abc import Collection

from gatewatch.events import GateMode
from gatewatch_services.alerts.records import ModeSetting, StandingFault
from gatewatch_services.alerts.store.audit import Audit
from gatewatch_services.alerts.store.database import Database
from gatewatch_services.alerts.store.outbox import Outbox


class Conditions:
    def __init__(self, database: Database, outbox: Outbox, audit: Audit) -> None:
        self._database, self._outbox, self._audit = database, outbox, audit

    def mode(self, gate: str, at: float = math.inf) -> ModeSetting:
        query = "SELECT * FROM modes WHERE gate = ? AND since <= ? ORDER BY since DESC LIMIT 1"
        row = self._database.row(query, (gate, at))
        return ModeSetting(**row) if row else ModeSetting(gate=gate)

    def set_mode(self, gate: str, mode: GateMode, actor: str) -> ModeSetting:
        current = self.mode(gate)
        if current.mode == mode:
            return current
        # Later than the last change even if the clock has been set back.
        since = max(time.time(), math.nextafter(current.since or 0, math.inf))
        setting = ModeSetting(gate=gate, mode=mode, since=since, set_by=actor)
        with self._database.transaction() as sql:
            sql.execute("INSERT INTO modes VALUES (:gate, :since, :mode, :set_by)", setting.model_dump())
            self._outbox.add("gatewatch.gate.mode_changed", setting)
            self._audit.add(actor, "set mode", gate, mode)
        return setting

    def faults(self) -> list[StandingFault]:
        return [StandingFault(**row) for row in self._database.rows("SELECT * FROM faults ORDER BY since")]

    def change_faults(self, raised: Collection[StandingFault], cleared: Collection[StandingFault]) -> None:
        with self._database.transaction() as sql:
            for fault in cleared:
                sql.execute(
                    "DELETE FROM faults WHERE kind = :kind AND subject = :subject", fault.model_dump()
                )
                self._outbox.add("gatewatch.fault.cleared", fault)
            for fault in raised:
                sql.execute(
                    "REPLACE INTO faults VALUES (:kind, :subject, :reason, :since)", fault.model_dump()
                )
                self._outbox.add("gatewatch.fault.raised", fault)
