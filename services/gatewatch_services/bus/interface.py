"""What the services know of the bus, and the part of it that is the same on Kafka and in memory."""

import base64
import json
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar

import structlog

from gatewatch.errors import GatewatchError
from gatewatch.messages import MAX_BYTES, MessageError, Topic
from gatewatch_services.runtime.metrics import DEAD_LETTERS

EXCERPT_BYTES = 256  # Enough to tell who sent it, and too little for a face.

Decoded = TypeVar("Decoded")
Headers = Mapping[str, str]

log = structlog.get_logger(__name__)


class BusError(GatewatchError):
    """The broker refuses, and asking again will not help."""


class Partition(NamedTuple):
    topic: Topic
    number: int


class Position(NamedTuple):
    offset: int
    """Of the next record to read."""
    note: str = ""


class Record(NamedTuple):
    partition: Partition
    offset: int
    value: bytes

    @property
    def topic(self) -> Topic:
        return self.partition.topic


class Message(Protocol):
    @property
    def key(self) -> str: ...

    def pack(self) -> bytes: ...


OnAssigned = Callable[[Mapping[Partition, Position]], Mapping[Partition, int] | None]
"""Given every partition now held, with its committed position. May return other offsets to start from."""


class Producer(ABC):
    """Sends in order for each key, and retries through an outage of any length. Safe across threads."""

    def __init__(self) -> None:
        self._settled = threading.Condition()
        self._pending = self._pending_bytes = 0
        self._refusal: str | None = None
        self._progressed = time.monotonic()
        self._logged_reject = -float("inf")

    @abstractmethod
    def _send(self, topic: Topic, key: str, value: bytes, headers: Headers) -> None:
        """Hand the record over, and see that `_settle` is called for it once."""

    @property
    def pending_bytes(self) -> int:
        """Sent and not yet acknowledged. Nothing else bounds it: stop sending while it is high."""
        return self._pending_bytes

    @property
    def stalled_seconds(self) -> float:
        """How long records have waited without any being acknowledged."""
        return time.monotonic() - self._progressed if self._pending else 0

    def send(self, topic: Topic, key: str, value: bytes, headers: Headers | None = None) -> None:
        """Returns at once. Raises MessageError if `value` is too large, BusError after a refusal."""
        if len(value) > MAX_BYTES:
            raise MessageError(f"{len(value):,} bytes is over the limit of {MAX_BYTES:,}")
        with self._settled:
            self._raise_refusal()
            if not self._pending:
                self._progressed = time.monotonic()
            self._pending += 1
            self._pending_bytes += len(value)
        self._send(topic, key, value, headers or {})

    def publish(self, topic: Topic, message: Message) -> None:
        self.send(topic, message.key, message.pack())

    def flush(self, timeout: float) -> bool:
        """Whether everything sent has been acknowledged. Commit offsets only after it has."""
        with self._settled:
            flushed = self._settled.wait_for(lambda: not self._pending, timeout)
            self._raise_refusal()
            return flushed

    def decode(
        self, records: Iterable[Record], unpack: Callable[[bytes], Decoded]
    ) -> Iterator[tuple[Record, Decoded]]:
        """The records that `unpack` accepts. The others become dead letters."""
        for record in records:
            try:
                message = unpack(record.value)
            except MessageError as error:
                self.reject(record, str(error))
            else:
                yield record, message

    def reject(self, record: Record, reason: str) -> None:
        """Send a dead letter for a record that cannot be used."""
        where = {"topic": record.topic.value, "partition": record.partition.number, "offset": record.offset}
        excerpt = base64.b64encode(record.value[:EXCERPT_BYTES]).decode()
        letter = {
            "version": 1,
            **where,
            "reason": reason[:500],
            "bytes": len(record.value),
            "excerpt": excerpt,
        }
        self.send(Topic.DEAD_LETTERS, record.topic, json.dumps(letter).encode())
        DEAD_LETTERS.labels(record.topic).inc()
        if time.monotonic() - self._logged_reject > 1:
            self._logged_reject = time.monotonic()
            log.warning("dead letter", **where, reason=letter["reason"])

    def _settle(self, size: int, refusal: str | None = None) -> None:
        with self._settled:
            self._pending -= 1
            self._pending_bytes -= size
            self._progressed = time.monotonic()
            self._refusal = self._refusal or refusal
            if not self._pending:
                self._settled.notify_all()

    def _raise_refusal(self) -> None:
        if self._refusal:
            raise BusError(self._refusal)


class Consumer(ABC):
    """For one thread. It rides out an outage: `poll` gives nothing and `commit` fails until that ends."""

    def __init__(self) -> None:
        self.positions: dict[Partition, int] = {}
        """The next offset that `poll` will return, for each partition held."""

    @abstractmethod
    def poll(self, timeout: float, limit: int = 500) -> list[Record]:
        """Whatever has arrived, in order within each partition. Calls `on_assigned` before its records."""

    @abstractmethod
    def commit(self, positions: Mapping[Partition, Position] | None = None) -> bool:
        """By default, everything polled. False if the broker is away or the partitions are changing hands."""

    @abstractmethod
    def lag(self, partition: Partition) -> int | None:
        """Records not yet polled when the broker last answered; None until it has."""

    def caught_up(self, topic: Topic) -> bool:
        held = [partition for partition in self.positions if partition.topic == topic]
        return bool(held) and all(self.lag(partition) == 0 for partition in held)

    @abstractmethod
    def close(self) -> None:
        """Leave the group without committing."""


class Bus(ABC):
    @property
    @abstractmethod
    def reachable(self) -> bool:
        """Judged by acknowledgements and commits; never blocks."""

    @abstractmethod
    def producer(self) -> Producer: ...

    @abstractmethod
    def consumer(
        self,
        topics: Sequence[Topic],
        group: str,
        *,
        shared: bool = True,
        on_assigned: OnAssigned | None = None,
    ) -> Consumer:
        """Starts from the group's committed offsets, or else the first.

        Shared consumers divide the partitions between them. One that is not reads them all, and after
        a crash need not wait for the group to notice.
        """

    @abstractmethod
    def close(self) -> None:
        """Closes its producers and consumers too. Flush first."""
