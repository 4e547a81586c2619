"""The alert service between topics: `verdicts` and `fares` in, `alerts` out. One for each station."""

import math
import sqlite3
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

import structlog

from gatewatch.fares import PROOF_WAIT
from gatewatch.messages import CameraStatus, FareMessage, MessageError, Topic, VerdictMessage, unpack_verdicts
from gatewatch.site import Site
from gatewatch_services.alerts.api.server import serving
from gatewatch_services.alerts.delivery import make_senders
from gatewatch_services.alerts.delivery.topic import TopicSender
from gatewatch_services.alerts.service import AlertService
from gatewatch_services.bus import Bus, Consumer, Producer, Record
from gatewatch_services.clip_store import ClipStore
from gatewatch_services.runtime import Service

POLL_SECONDS = 0.05
CHECKPOINT_SECONDS = 1.0
"""How often all is saved when no alert calls for it sooner."""
WHOLE_FETCH = 1_000_000
"""A poll takes all that was fetched, so that what it says of the fares is as fresh as its verdicts."""

log = structlog.get_logger(__name__)


def run_alerts(
    site: Site, current: Callable[[], Site], connect: Callable[[], Bus], clips: ClipStore, life: Service
) -> None:
    """Until `life` is told to stop. The console and the other destinations work while `connect` waits.

    `current` gives the site file as it now stands, whose cameras and gates are followed.
    """
    topic = TopicSender(site.station)
    service = AlertService(site, [topic, *make_senders(site)])
    infrared = partial(clips.with_infrared, site.station)
    with ExitStack() as last, service.working(infrared), serving(service) as address:
        log.info("console open", address=address)
        bus = last.enter_context(closing(connect()))
        producer = topic.producer = bus.producer()
        consumer = bus.consumer([Topic.FARES, Topic.VERDICTS], f"alerts.{site.station}", shared=False)
        intake = Intake(service, current, consumer, producer)
        life.ready_when("kafka", lambda: bus.reachable)
        life.ready_when("the store", lambda: intake.store_trouble is None)
        while life.keep_going():
            if not intake.turn():
                life.stopping.wait(1)
        intake.checkpoint()


class Intake:
    """Reads both topics, and holds each verdict back until the fares that could pay for it have been read."""

    def __init__(
        self, service: AlertService, current: Callable[[], Site], consumer: Consumer, producer: Producer
    ) -> None:
        self._service, self._site, self._referee = service, service.site, service.referee
        self._current, self._consumer, self._producer = current, consumer, producer
        self._queue: deque[tuple[Record, VerdictMessage | CameraStatus]] = deque()
        self._checkpointed = time.monotonic()
        self._settled = False
        self._fares_read = -math.inf
        self.store_trouble: str | None = None

    def turn(self) -> bool:
        """False while the store cannot be written. Nothing more is read until it can."""
        if self.store_trouble is None:
            self._read()
        if self.store_trouble or time.monotonic() - self._checkpointed > CHECKPOINT_SECONDS:
            self.checkpoint()
        elif self._referee.urgent:
            self._save()
        return self.store_trouble is None

    def _read(self) -> None:
        records = self._consumer.poll(POLL_SECONDS, WHOLE_FETCH)
        self._service.follow(self._current())  # After the poll, so that no record is newer than the file.
        fares = (record for record in records if record.topic == Topic.FARES)
        for record, fare in self._producer.decode(fares, FareMessage.unpack):
            if fare.station == self._site.station and self._take(record, fare):
                self._fares_read = fare.time
        verdicts = (record for record in records if record.topic == Topic.VERDICTS)
        decoded = self._producer.decode(verdicts, unpack_verdicts)
        self._queue.extend(pair for pair in decoded if pair[1].station == self._site.station)

        caught_up = self._consumer.caught_up(Topic.FARES)
        while self._queue and (caught_up or self._is_covered(self._queue[0][1])):
            self._take(*self._queue.popleft())
        self._settled = not self._queue and self._referee.advance()

    def _is_covered(self, message: VerdictMessage | CameraStatus) -> bool:
        """In a backlog, fares are read much faster than verdicts, which keeps the queue short."""
        when = message.until if isinstance(message, CameraStatus) else message.verdict.passage.time
        wait = max(PROOF_WAIT, self._site.policy.fare_lateness)
        return not self._site.alerts.fares or self._fares_read > when + wait

    def _take(self, record: Record, message: FareMessage | VerdictMessage | CameraStatus) -> bool:
        try:
            self._referee.take(message, f"{record.partition.number}@{record.offset}")
        except MessageError as error:
            self._producer.reject(record, str(error))
            return False
        return True

    def _save(self) -> bool:
        try:
            self._referee.save()
        except sqlite3.OperationalError as error:
            if str(error) != self.store_trouble:
                log.error("cannot store alerts; they wait in Kafka", cause=str(error))
            self.store_trouble = str(error)
        else:
            self.store_trouble = None
        return self.store_trouble is None

    def checkpoint(self) -> None:
        """Offsets come last: a crash before them means only that some messages are read twice."""
        if self._save() and self._settled and self._producer.flush(POLL_SECONDS):
            self._consumer.commit()
        self._checkpointed = time.monotonic()
