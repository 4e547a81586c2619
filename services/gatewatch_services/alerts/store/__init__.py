"""One station's records: a SQLite file, and a folder of infrared beside it."""

import hashlib
import re
import sqlite3
import time
from collections.abc import Mapping
from pathlib import Path

from gatewatch.errors import GatewatchError
from gatewatch.settings.alerting import Filter
from gatewatch.site import Site
from gatewatch_services.alerts.store.accounts import Accounts
from gatewatch_services.alerts.store.audit import Audit
from gatewatch_services.alerts.store.conditions import Conditions
from gatewatch_services.alerts.store.counts import Counts
from gatewatch_services.alerts.store.database import Database
from gatewatch_services.alerts.store.evidence import Evidence
from gatewatch_services.alerts.store.ledger import Ledger
from gatewatch_services.alerts.store.outbox import Outbox

DATABASE_FILE = "alerts.sqlite3"
DAY = 86_400
FARE_DAYS = 8
"""Fares are kept only to know their repeats, so for longer than a topic keeps them."""
EVENT_DAYS = 7


def station_folder(site: Site) -> Path:
    """Named after the station. A name that is not safe as a folder's is spelt plainly, with a digest."""
    name = re.sub(r"[^a-z0-9_-]+", "-", site.station.lower())[:60]
    if name != site.station:
        name = f"{name}-{hashlib.sha256(site.station.encode()).hexdigest()[:8]}".lstrip("-")
    return site.alerts.data / name


class Store:
    def __init__(self, site: Site, routes: Mapping[str, Filter] | None = None) -> None:
        """`routes` holds the filter of each destination that new events are queued for."""
        self.folder = station_folder(site)
        self._keep = site.alerts.keep
        self._claim: sqlite3.Connection | None = None
        self.database = Database(self.folder / DATABASE_FILE)
        self.audit = Audit(self.database)
        self.accounts = Accounts(self.database, self.audit)
        self.outbox = Outbox(self.database, site.station, routes or {})
        self.evidence = Evidence(self.database, self.folder / "infrared", site.alerts.keep)
        self.counts = Counts(self.database, site.alerts.timezone)
        self.conditions = Conditions(self.database, self.outbox, self.audit)
        self.ledger = Ledger(self.database, self.counts, self.outbox, self.evidence, self.audit)

    def claim(self) -> None:
        """Refuse to be a second service on this store: each would overwrite the other's policy."""
        # SQLite's lock works on every system, and a killed process lets go of it.
        self._claim = sqlite3.connect(self.folder / "service.lock", 0, check_same_thread=False)
        try:
            self._claim.execute("PRAGMA journal_mode = OFF")
            self._claim.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            self.close()
            raise GatewatchError(f"another alert service is already using {self.folder}") from None

    def expire(self) -> None:
        """Delete all that has been kept for as long as the settings allow."""
        self.evidence.expire()
        now, database = time.time(), self.database
        database.expire("fares", now - FARE_DAYS * DAY)
        database.expire("passages", now - self._keep.passage_days * DAY)
        self.outbox.expire(now - EVENT_DAYS * DAY)
        for table in ("alerts", "skeletons", "audit"):
            database.expire(table, now - self._keep.alert_days * DAY)

    def close(self) -> None:
        if self._claim:
            self._claim.close()
        self.database.close()
