"""The bus within one process. It keeps every record, so it suits tests and short runs."""

import threading
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

from gatewatch.messages import Topic
from gatewatch_services.bus.interface import (
    Bus,
    Consumer,
    Headers,
    OnAssigned,
    Partition,
    Position,
    Producer,
    Record,
)


class MemoryBus(Bus):
    def __init__(self, partitions: int = 2) -> None:
        self.partitions = partitions
        self.changed = threading.Condition()
        self.logs: dict[Partition, list[Record]] = defaultdict(list)
        self.committed: dict[str, dict[Partition, Position]] = defaultdict(dict)
        self.members: dict[str, list[_Consumer]] = defaultdict(list)
        self._held: list[tuple[_Producer, Partition, bytes]] = []
        self._reachable = True

    @property
    def reachable(self) -> bool:
        return self._reachable

    def set_reachable(self, reachable: bool) -> None:
        """Begin or end an outage."""
        with self.changed:
            self._reachable = reachable
            held, self._held = self._held, []
            for producer, partition, value in held:
                self.append(producer, partition, value)
            self.changed.notify_all()

    def values(self, topic: Topic) -> list[bytes]:
        """Everything on a topic, partition after partition."""
        with self.changed:
            return [
                record.value for partition in self.partitions_of([topic]) for record in self.logs[partition]
            ]

    def partitions_of(self, topics: Sequence[Topic]) -> list[Partition]:
        return [Partition(topic, number) for topic in topics for number in range(self.partitions)]

    def append(self, producer: "_Producer", partition: Partition, value: bytes) -> None:
        with self.changed:
            if not self._reachable:
                self._held.append((producer, partition, value))
                return
            self.logs[partition].append(Record(partition, len(self.logs[partition]), value))
            producer._settle(len(value))
            self.changed.notify_all()

    def producer(self) -> Producer:
        return _Producer(self)

    def consumer(
        self,
        topics: Sequence[Topic],
        group: str,
        *,
        shared: bool = True,
        on_assigned: OnAssigned | None = None,
    ) -> Consumer:
        consumer = _Consumer(self, topics, group, on_assigned)
        if shared:
            with self.changed:
                self.members[group] = [*self.members[group], consumer]
        return consumer

    def close(self) -> None:
        with self.changed:
            self.members.clear()


class _Producer(Producer):
    def __init__(self, bus: MemoryBus) -> None:
        super().__init__()
        self._bus = bus

    def _send(self, topic: Topic, key: str, value: bytes, headers: Headers) -> None:
        self._bus.append(self, Partition(topic, zlib.crc32(key.encode()) % self._bus.partitions), value)


class _Consumer(Consumer):
    def __init__(
        self, bus: MemoryBus, topics: Sequence[Topic], group: str, on_assigned: OnAssigned | None
    ) -> None:
        super().__init__()
        self._bus, self._topics, self._group, self._on_assigned = bus, topics, group, on_assigned
        self._assigned_among: list[_Consumer] = []

    def _peers(self) -> list["_Consumer"]:
        members = self._bus.members[self._group]
        return members if self in members else [self]

    def _take_share(self) -> None:
        peers = self._assigned_among = self._peers()
        committed = self._bus.committed[self._group]
        share = {
            partition: committed.get(partition, Position(0))
            for partition in self._bus.partitions_of(self._topics)
            if peers[partition.number % len(peers)] is self
        }
        self.positions = {partition: position.offset for partition, position in share.items()}
        if self._on_assigned:
            self.positions |= self._on_assigned(share) or {}

    def poll(self, timeout: float, limit: int = 500) -> list[Record]:
        bus, records = self._bus, list[Record]()
        with bus.changed:
            if self._peers() != self._assigned_among:
                self._take_share()
            if bus.changed.wait_for(lambda: bus.reachable and any(map(self.lag, self.positions)), timeout):
                for partition, offset in self.positions.items():
                    taken = bus.logs[partition][offset : offset + limit - len(records)]
                    self.positions[partition] += len(taken)
                    records += taken
        return records

    def commit(self, positions: Mapping[Partition, Position] | None = None) -> bool:
        with self._bus.changed:
            if not self._bus.reachable or self._peers() != self._assigned_among:
                return False
            if positions is None:
                positions = {partition: Position(offset) for partition, offset in self.positions.items()}
            self._bus.committed[self._group] |= positions
            return True

    def lag(self, partition: Partition) -> int | None:
        return max(0, len(self._bus.logs[partition]) - self.positions[partition])

    def close(self) -> None:
        with self._bus.changed:
            self._bus.members[self._group] = [
                peer for peer in self._bus.members[self._group] if peer is not self
            ]
