"""One thread for each destination, so that a dead one delays no other."""

import random
import threading
import time

import structlog
from pydantic import Field

from gatewatch_services.alerts.delivery.sender import DeliveryError, RefusedError, Sender
from gatewatch_services.alerts.records import Record, UnixTime
from gatewatch_services.alerts.store.outbox import Outbox
from gatewatch_services.runtime.metrics import OUTBOX_BACKLOG

FIRST_PAUSE = 0.5
LONGEST_RETRY_AFTER = 3600.0
REFUSED_PAUSE = 600.0
IDLE_CHECK = 5.0

log = structlog.get_logger(__name__)


class DeliveryState(Record):
    name: str
    kind: str
    backlog: int = Field(description="Events that the destination has yet to accept.")
    oldest: UnixTime | None
    delivered: UnixTime | None = Field(description="The last success since the service started.")
    error: str | None


class Courier:
    def __init__(self, sender: Sender, outbox: Outbox, station: str) -> None:
        self._sender, self._outbox = sender, outbox
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"courier {sender.name}", daemon=True)
        self._error: str | None = None
        self._delivered: float | None = None
        self._gauge = OUTBOX_BACKLOG.labels(station, sender.name)

    def start(self) -> None:
        self._outbox.listeners.add(self._wake.set)
        self._gauge.set_function(lambda: self.state().backlog)
        self._sender.start()
        self._thread.start()

    def stop(self) -> None:
        self._outbox.listeners.discard(self._wake.set)
        self._stopping.set()
        self._wake.set()

    def join(self, deadline: float) -> None:
        """A send that is still going at the deadline is abandoned; its events stay queued."""
        self._thread.join(max(deadline - time.monotonic(), 0))

    def state(self) -> DeliveryState:
        name, kind = self._sender.name, self._sender.kind
        backlog, oldest = self._outbox.backlog(name)
        error = self._error if backlog else None
        return DeliveryState(
            name=name, kind=kind, backlog=backlog, oldest=oldest, delivered=self._delivered, error=error
        )

    def _run(self) -> None:
        pause = FIRST_PAUSE
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                if not self._deliver():
                    self._wake.wait(IDLE_CHECK)
                pause = FIRST_PAUSE
            except Exception as error:  # Whatever it is, this thread must live to try again.
                self._failed(error)
                asked = min(getattr(error, "retry_after", 0), LONGEST_RETRY_AFTER)
                self._stopping.wait(max(asked, pause * random.uniform(0.5, 1)))
                pause = min(pause * 2, self._sender.longest_pause)
        self._sender.close()

    def _deliver(self) -> bool:
        name = self._sender.name
        if not (events := self._outbox.due(name, self._sender.batch)):
            if self._error and not self._outbox.backlog(name)[0]:
                log.info("destination caught up", destination=name)
                self._error = None
            return False
        try:
            self._sender.send([event.body for event in events])
        except RefusedError as error:
            self._failed(error)
            self._outbox.postpone(name, events, REFUSED_PAUSE)
            return True
        self._outbox.delivered(name, events)
        self._delivered = time.time()
        return True

    def _failed(self, error: Exception) -> None:
        cause = str(error) or type(error).__name__
        if cause != self._error:
            expected = isinstance(error, DeliveryError | OSError)
            log.warning("delivery failed", destination=self._sender.name, cause=cause, exc_info=not expected)
        self._error = cause
