"""A kafka-python consumer whose rebalances surface on the polling thread."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition, errors

from gatewatch.messages import Topic
from gatewatch_services.bus.interface import BusError, Consumer, OnAssigned, Partition, Position, Record
from gatewatch_services.runtime.metrics import CONSUMED, CONSUMER_LAG, PARTITIONS

REQUEST_MS = 2000
LAG_REPORT_SECONDS = 1


class _Rebalances(ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on the client's I/O thread, where nothing may block, so it only counts."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self.changes = 0
        self.settled = False

    def on_partitions_revoked(self, revoked: Any) -> None:
        self.settled = False
        self.changes += 1
        # Or kafka-python forgets, for good, a rebalance that new metadata began and a poll's timeout cut.
        self._client._coordinator.request_rejoin()

    def on_partitions_assigned(self, assigned: Any) -> None:
        self.changes += 1
        self.settled = True


class GroupConsumer(Consumer):
    def __init__(
        self,
        client: Any,
        names: Mapping[Topic, str],
        group: str,
        on_assigned: OnAssigned | None,
        check_health: Callable[[], object],
    ) -> None:
        super().__init__()
        self.problem: str | None = None
        """Why the last request failed, until one succeeds."""
        self._client, self._names, self._group = client, names, group
        self._on_assigned, self._check_health = on_assigned, check_health
        self._topics = {name: topic for topic, name in names.items()}
        self._rebalances, self._changes_seen = _Rebalances(client), 0
        self._reported = 0.0
        self._consumed = {topic: CONSUMED.labels(group, topic) for topic in names}

    def join(self) -> None:
        self._client.subscribe(list(self._topics), listener=self._rebalances)
        self._partitions()  # A leader that does not know them yet would assign none.

    def take_all(self) -> None:
        self._client.assign(self._partitions())
        self._rebalances.on_partitions_assigned(None)

    def _partitions(self) -> list[Any]:
        numbers = {name: self._client.partitions_for_topic(name) for name in self._topics}
        if not all(numbers.values()):
            raise errors.UnknownTopicOrPartitionError
        return [TopicPartition(name, number) for name in numbers for number in numbers[name]]

    def poll(self, timeout: float, limit: int = 500) -> list[Record]:
        try:
            fetched = self._client.poll(timeout * 1000, limit) if not self._unannounced else {}
            if self._unannounced:
                self._announce()  # It seeks, so whatever was just fetched comes again.
                return []
        except (errors.AuthorizationError, errors.SaslAuthenticationFailedError) as error:
            raise BusError(f"Kafka refused the group {self._group}: {error!r:.300}") from error
        except errors.KafkaError as error:
            self.problem = repr(error)
            time.sleep(min(timeout, 0.2))
            return []
        records = []
        for (name, number), batch in fetched.items():
            partition = Partition(self._topics[name], number)
            records += [Record(partition, record.offset, record.value or b"") for record in batch]
            self.positions[partition] = batch[-1].offset + 1
            self._consumed[partition.topic].inc(len(batch))
            self.problem = None
        if time.monotonic() - self._reported > LAG_REPORT_SECONDS:
            self._report()
        return records

    def commit(self, positions: Mapping[Partition, Position] | None = None) -> bool:
        if self._rebalances.changes != self._changes_seen:
            return False
        if positions is None:
            positions = {partition: Position(offset) for partition, offset in self.positions.items()}
        offsets = {self._native(partition): OffsetAndMetadata(*at) for partition, at in positions.items()}
        try:
            self._client.commit(offsets, timeout_ms=REQUEST_MS)
        except (errors.CommitFailedError, errors.RebalanceInProgressError):
            return False
        except errors.KafkaError as error:
            self.problem = repr(error)
            return False
        self.problem = None
        return True

    def lag(self, partition: Partition) -> int | None:
        try:
            end = self._client.highwater(self._native(partition))
        except (errors.IllegalStateError, KeyError):  # It is changing hands.
            return None
        return None if end is None else max(0, int(end) - self.positions[partition])

    def close(self) -> None:
        self._client.close(autocommit=False, timeout_ms=REQUEST_MS)

    @property
    def _unannounced(self) -> bool:
        return self._rebalances.settled and self._rebalances.changes != self._changes_seen

    def _announce(self) -> None:
        changes, held = self._rebalances.changes, self._client.assignment()
        firsts = self._client.beginning_offsets(list(held), timeout_ms=REQUEST_MS) if held else {}
        share = {}
        for native in sorted(held):
            committed = self._client.committed(native, metadata=True, timeout_ms=REQUEST_MS)
            position = (
                Position(committed.offset, committed.metadata or "")
                if committed
                else Position(firsts[native])
            )
            share[Partition(self._topics[native.topic], native.partition)] = position
        starts = {partition: position.offset for partition, position in share.items()}
        if self._on_assigned:
            starts |= self._on_assigned(share) or {}
        self.positions = {
            partition: max(starts[partition], firsts[self._native(partition)]) for partition in share
        }
        for partition, offset in self.positions.items():
            self._client.seek(self._native(partition), offset)
        self._changes_seen, self.problem = changes, None

    def _report(self) -> None:
        self._reported = time.monotonic()
        for topic in self._names:
            lags = [self.lag(partition) or 0 for partition in self.positions if partition.topic == topic]
            CONSUMER_LAG.labels(self._group, topic).set(sum(lags))
            PARTITIONS.labels(self._group, topic).set(len(lags))
        self._check_health()

    def _native(self, partition: Partition) -> Any:
        return TopicPartition(self._names[partition.topic], partition.number)
