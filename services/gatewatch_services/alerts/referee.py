"""The policy, made durable: each fare and verdict counts once, however often it is delivered.

Input is taken in memory. `save` then stores the rulings, their events and the policy's snapshot in one
transaction. Whatever was taken before a `save` that returned may be acknowledged to its sender.
"""

import sqlite3
import threading
import time
import uuid
from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

import structlog

from gatewatch.clips import Clip
from gatewatch.events import Direction, GateMode, Ruling
from gatewatch.exemptions import exemption
from gatewatch.messages import CameraStatus, FareMessage, MessageError, VerdictMessage
from gatewatch.policy import Policy
from gatewatch.site import Site
from gatewatch_services.alerts.cameras import Cameras
from gatewatch_services.alerts.records import ALERT_KINDS, ModeSetting, StandingFault
from gatewatch_services.alerts.store import Store
from gatewatch_services.runtime import metrics

MAX_FARE_LEAD = 60.0
"""Seconds by which a fare may be ahead of live cameras. One from the future would mask a dead feed."""
FEED_GRACE = 10.0
"""Seconds after a start in which gate controllers may send again what they could not deliver."""

log = structlog.get_logger(__name__)


class _Held(NamedTuple):
    crossed: float
    clip: Clip


class Referee:
    def __init__(self, site: Site, store: Store) -> None:
        self.cameras = Cameras(site)
        self._site, self._store, self._database = site, store, store.database
        self._gates = frozenset(gate.id for gate in site.gates)
        self._camera_ids = frozenset(camera.id for camera in site.cameras)
        self._lock = threading.RLock()
        self._policy = self._restored()
        rows = self._database.rows("SELECT * FROM waiting")
        self._held = {row["id"]: _Held(row["crossed"], Clip.unpack(row["clip"])) for row in rows}
        self._saved_waiting = set(self._held)
        self._faults = store.conditions.faults()
        self._rulings: list[Ruling] = []
        self._fares: set[tuple[float, str, str]] = set()
        self._changed = False
        self._grace_ends = time.monotonic() + FEED_GRACE
        self.feed_time: float | None = None
        """The latest time of a fare or heartbeat since this process started."""
        self._start_metrics()

    def follow(self, site: Site) -> None:
        """Take an edit of the cameras and gates. What is still on its way from a removed one counts."""
        with self._lock:
            self._site, self._policy = site, Policy.restore(site, self._policy.snapshot())
            self._gates |= {gate.id for gate in site.gates}
            self._camera_ids |= {camera.id for camera in site.cameras}
            self.cameras.follow(site)
            self._start_metrics()

    def _start_metrics(self) -> None:
        """Prometheus sees no increase in a counter that first appears at 1."""
        station = self._site.station
        metrics.ALERT_LATENCY.labels(station)
        for gate in self._gates:
            for direction in get_args(Direction):
                metrics.PASSAGES.labels(station, gate, direction)
            for kind in ALERT_KINDS:
                metrics.ALERTS.labels(station, gate, kind)
                metrics.WITHHELD.labels(station, gate, kind)
        for fault in self._faults:
            metrics.FAULTS.labels(station, fault.kind, fault.subject).set(1)

    def _restored(self) -> Policy:
        site, row = self._site, self._database.row("SELECT snapshot FROM policy")
        policy = Policy.restore(site, row[0], site.alerts.fares) if row else Policy(site, site.alerts.fares)
        for (gate,) in self._database.rows("SELECT DISTINCT gate FROM modes"):
            policy.set_mode(gate, self._store.conditions.mode(gate).mode)
        return policy

    def _check_fare(self, message: FareMessage) -> None:
        if message.station != self._site.station:
            raise MessageError(f"this is the station {self._site.station!r}")
        if message.gate is not None and message.gate not in self._gates:
            raise MessageError(f"the station has no gate {message.gate!r}")
        if self.cameras.live and message.time > time.time() + MAX_FARE_LEAD:
            raise MessageError(f"its time is {message.time - time.time():.0f} s in the future")

    def take(self, message: FareMessage | VerdictMessage | CameraStatus, place: str = "") -> bool:
        """Returns False for a repeat. Raises MessageError for a message that does not fit this station.

        `place` is where the message lies in its topic, which a second reading does not change.
        """
        if isinstance(message, FareMessage):
            self._check_fare(message)
            self._grace_ends = 0  # A topic kept its fares while the service was away.
            return self._take_fare(message, place)
        if isinstance(message, VerdictMessage):
            return self._take_verdict(message)
        if message.camera not in self._camera_ids:
            raise MessageError(f"the station has no camera {message.camera!r}")
        self.cameras.hear(message)
        return True

    def take_posted(self, messages: Sequence[FareMessage]) -> int:
        """Fares straight from a gate controller: all or none. Returns how many were not repeats."""
        for message in messages:
            self._check_fare(message)
        return sum(self._take_fare(message, uuid.uuid4().hex) for message in messages)

    def _take_fare(self, message: FareMessage, place: str) -> bool:
        with self._lock:
            self.feed_time = message.time if self.feed_time is None else max(self.feed_time, message.time)
            if (fare := message.fare) is None:
                self._policy.heartbeat(message.time)
            else:
                # Two people can pay in one second, and taking the second for a repeat would accuse them.
                key = (
                    fare.time,
                    fare.gate,
                    message.id or (place if fare.time.is_integer() else ""),
                )
                query = "SELECT 1 FROM fares WHERE (time, gate, tag) = (?, ?, ?)"
                if key in self._fares or self._database.row(query, key):
                    return False
                self._fares.add(key)
                self._policy.add_fare(fare)
            self._changed = True
        return True

    def _take_verdict(self, message: VerdictMessage) -> bool:
        passage = message.verdict.passage
        if passage.gate not in self._gates:
            raise MessageError(f"the station has no gate {passage.gate!r}")
        with self._lock:
            query = "SELECT 1 FROM passages WHERE id = :id UNION ALL SELECT 1 FROM alerts WHERE id = :id"
            if passage.id in self._held or self._database.row(query, {"id": passage.id}):
                return False
            self._held[passage.id] = _Held(message.crossed, message.clip)
            self._changed = True
            self._rule(self._policy.add_verdict(message.verdict))
        return True

    def advance(self) -> bool:
        """Let time pass, as far as the cameras have got. Returns False if it is too soon after the start."""
        if self._site.alerts.fares and time.monotonic() < self._grace_ends:
            return False
        with self._lock:
            if (now := self.cameras.now()) is not None:
                self._rule(self._policy.advance(now))
            if self.cameras.ended:
                self._rule(self._policy.flush())
        return True

    def _rule(self, rulings: Iterable[Ruling]) -> None:
        self._rulings += map(self._under_its_mode, rulings)

    def _under_its_mode(self, ruling: Ruling) -> Ruling:
        """The policy knows each gate's mode now. After a backlog, the mode at the crossing also counts."""
        if ruling.alert:
            then = self._store.conditions.mode(ruling.passage.gate, self._held[ruling.passage.id].crossed)
            if excuse := exemption(ruling.alert, ruling.verdict, self._site, then.mode):
                return Ruling(ruling.verdict, withheld=ruling.alert, reason=excuse)
        return ruling

    @property
    def urgent(self) -> bool:
        """Whether an alert is waiting for `save`."""
        return any(ruling.alert for ruling in self._rulings)

    def set_modes(self, gates: Iterable[str], mode: GateMode, actor: str) -> list[ModeSetting]:
        with self._lock:
            with self._database.transaction():
                settings = [self._store.conditions.set_mode(g, mode, actor) for g in dict.fromkeys(gates)]
            for setting in settings:
                self._policy.set_mode(setting.gate, mode)
            self._changed = True
        return settings

    def save(self) -> None:
        """If this raises, nothing has been lost or half done, and it can be called again."""
        with self._lock:
            if self._changed or self._rulings:
                try:
                    stored = self._write()
                except sqlite3.OperationalError as error:
                    if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_FULL:
                        raise
                    self._store.evidence.give_up_space()
                    stored = self._write()
                self._saved(stored)
            self._review_faults()

    def _write(self) -> list[Ruling]:
        now, ruled = time.time(), {ruling.passage.id for ruling in self._rulings}
        with self._database.transaction() as sql:
            ledger = self._store.ledger
            stored = [r for r in self._rulings if ledger.record(r, self._held[r.passage.id].clip)]
            sql.executemany(
                "DELETE FROM waiting WHERE id = ?", [(key,) for key in ruled & self._saved_waiting]
            )
            for key in self._held.keys() - ruled - self._saved_waiting:
                crossed, clip = self._held[key]
                sql.execute("INSERT INTO waiting VALUES (?, ?, ?)", (key, crossed, clip.pack()))
            sql.executemany(
                "INSERT INTO fares VALUES (NULL, ?, ?, ?, ?)", [(now, *key) for key in self._fares]
            )
            sql.execute("REPLACE INTO policy VALUES (1, ?)", (self._policy.snapshot(),))
        return stored

    def _saved(self, stored: list[Ruling]) -> None:
        for ruling in stored:
            self._count(ruling)
        for ruling in self._rulings:
            del self._held[ruling.passage.id]
        self._saved_waiting = set(self._held)
        self._rulings, self._fares, self._changed = [], set(), False

    def _count(self, ruling: Ruling) -> None:
        station, passage = self._site.station, ruling.passage
        metrics.PASSAGES.labels(station, passage.gate, passage.direction).inc()
        if ruling.withheld:
            metrics.WITHHELD.labels(station, passage.gate, ruling.withheld).inc()
        if ruling.alert:
            metrics.ALERTS.labels(station, passage.gate, ruling.alert).inc()
            metrics.ALERT_LATENCY.labels(station).observe(time.time() - self._held[passage.id].crossed)
            log.info("alert", id=passage.id, gate=passage.gate, kind=ruling.alert)

    def _review_faults(self) -> None:
        subjects = {self._site.station, *(gate.id for gate in self._site.gates)}
        found = [(f.kind, f.subject, f.reason) for f in self._policy.faults if f.subject in subjects]
        reasons = {
            (kind, subject): why for kind, subject, why in (*found, *self.cameras.faults(self._faults))
        }
        standing = {(fault.kind, fault.subject): fault for fault in self._faults}
        if reasons.keys() == standing.keys():
            return
        cleared = [fault for key, fault in standing.items() if key not in reasons]
        raised = [
            StandingFault(kind=kind, subject=subject, reason=why, since=time.time())
            for (kind, subject), why in reasons.items()
            if (kind, subject) not in standing
        ]
        self._store.conditions.change_faults(raised, cleared)
        self._faults = self._store.conditions.faults()
        for fault in (*cleared, *raised):
            metrics.FAULTS.labels(self._site.station, fault.kind, fault.subject).set(fault in raised)
            log.warning("fault raised" if fault in raised else "fault cleared", **fault.model_dump())
