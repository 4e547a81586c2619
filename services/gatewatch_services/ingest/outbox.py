"""Holds messages between the cameras and the broker, within a bound."""

import threading
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from gatewatch.messages import MAX_BYTES, Topic
from gatewatch_services.bus import Producer
from gatewatch_services.bus.interface import Message
from gatewatch_services.runtime.metrics import BUFFERED_BYTES, DROPS

IN_FLIGHT_BYTES = 2_000_000
"""The most that is handed to the producer unacknowledged, since nothing can be taken back from it."""
ENTRY_BYTES = 200  # What Python spends on holding a message.

Receipt = Callable[[], None]


class _Entry(NamedTuple):
    topic: Topic
    key: str
    value: bytes


class Outbox:
    """Any thread may `put`; one calls `send`.

    When it is full it gives up the oldest infrared, then the oldest skeletons. It never gives up a fare,
    since that would accuse whoever paid it.
    """

    def __init__(self, limit_bytes: float) -> None:
        self._limit, self._window = limit_bytes, min(IN_FLIGHT_BYTES, limit_bytes / 4)
        self._lock = threading.Lock()
        self._wanted = threading.Event()
        self._infrared: deque[_Entry | Receipt] = deque()
        self._essential: deque[_Entry | Receipt] = deque()
        self._spared: deque[_Entry | Receipt] = deque()  # Passed over in making room, so the oldest of all.
        self._bytes = Counter[Topic]()
        self._total = 0

    @property
    def congested(self) -> bool:
        """A source that can wait should."""
        return self._total > self._window

    def put(self, topic: Topic, message: Message) -> None:
        entry = _Entry(topic, message.key, message.pack())
        if len(entry.value) > MAX_BYTES:
            DROPS.labels(topic, "oversize").inc()
            return
        with self._lock:
            (self._infrared if topic is Topic.INFRARED else self._essential).append(entry)
            self._count(entry, 1)
            while self._total > self._limit and (queue := self._infrared or self._essential):
                oldest = queue.popleft()
                if isinstance(oldest, _Entry) and oldest.topic is not Topic.FARES:
                    self._count(oldest, -1)
                    DROPS.labels(oldest.topic, "buffer_full").inc()
                else:
                    self._spared.append(oldest)
        if not self._wanted.is_set():
            self._wanted.set()

    def when_acknowledged(self, receipt: Receipt) -> None:
        """`receipt` is called once the broker has the skeletons and fares put so far."""
        with self._lock:
            self._essential.append(receipt)
        self._wanted.set()

    def send(self, producer: Producer, timeout: float) -> None:
        """Wait for something to send, and send as much as the broker keeps up with."""
        self._wanted.wait(timeout)
        self._wanted.clear()
        for _ in range(self._waiting):
            if producer.pending_bytes > self._window and not producer.flush(timeout):
                break
            if isinstance(item := self._take(), _Entry):
                producer.send(*item)
            elif item and producer.flush(timeout):
                item()
            elif item:
                with self._lock:
                    self._spared.appendleft(item)
                break
        if self._waiting:
            self._wanted.set()

    def is_delivered(self, producer: Producer) -> bool:
        return not self._waiting and not producer.pending_bytes

    def report(self) -> None:
        for topic in (Topic.SKELETONS, Topic.INFRARED):
            BUFFERED_BYTES.labels(topic).set(self._bytes[topic])

    def abandon(self) -> int:
        """Count what is left as dropped, and say how much that was."""
        with self._lock:
            left = [*self._spared, *self._essential, *self._infrared]
        topics = [item.topic for item in left if isinstance(item, _Entry)]
        for topic in topics:
            DROPS.labels(topic, "shutdown").inc()
        return len(topics)

    @property
    def _waiting(self) -> int:
        return len(self._spared) + len(self._essential) + len(self._infrared)

    def _take(self) -> _Entry | Receipt | None:
        with self._lock:
            # Infrared should be there when a clip closes, but must not hold up a backlog of skeletons.
            first = self._essential if self.congested else self._infrared
            if not (queue := self._spared or first or self._essential or self._infrared):
                return None
            if isinstance(item := queue.popleft(), _Entry):
                self._count(item, -1)
            return item

    def _count(self, entry: _Entry, sign: int) -> None:
        size = sign * (len(entry.value) + ENTRY_BYTES)
        self._bytes[entry.topic] += size
        self._total += size
