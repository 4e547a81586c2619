"""The inference service between topics: `passages` in, `verdicts` out, in the same order."""

import asyncio
import time
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from gatewatch.messages import PassageMessage, Topic, unpack_passages
from gatewatch_services.bus import Bus, Partition, Position, Record
from gatewatch_services.inference.judge import Judge
from gatewatch_services.runtime import Service

POLL_SECONDS = 0.25
TURN_SECONDS = 0.05
"""The shortest turn while nothing waits. A call to a replica costs as much as ten clips."""
POLL_LIMIT = 128
MAX_IN_HAND = 256
"""Messages read and not yet answered. The rest of a backlog waits in Kafka."""
MAX_PENDING_BYTES = 8_000_000
COMMIT_SECONDS = 2.0
DRAIN_SECONDS = 5.0


class _Batch(NamedTuple):
    records: list[Record]
    published: asyncio.Task[None]


class Inference:
    def __init__(self, bus: Bus, judge: Judge) -> None:
        self._bus, self._judge, self._producer = bus, judge, bus.producer()
        self._consumer = bus.consumer([Topic.PASSAGES], "inference", on_assigned=self._take_over)
        self._batches: deque[_Batch] = deque()
        self._done: dict[Partition, Position] = {}

    async def run(self, life: Service) -> None:
        """Until `life` is told to stop."""
        life.ready_when("kafka", lambda: self._bus.reachable)
        life.ready_when("the models", lambda: bool(self._judge.reachable))
        await self._judge.connect()
        committed = time.monotonic()
        while life.keep_going():
            began = time.monotonic()
            if await self._turn() < POLL_LIMIT:
                await asyncio.sleep(began + TURN_SECONDS - time.monotonic())
            if began - committed > COMMIT_SECONDS:
                await self._commit()
                committed = time.monotonic()
        if self._batches:
            await asyncio.wait([self._batches[-1].published], timeout=DRAIN_SECONDS)
        await self._commit()
        for batch in self._batches:
            batch.published.cancel()

    async def _turn(self) -> int:
        self._collect()
        if sum(len(batch.records) for batch in self._batches) >= MAX_IN_HAND:
            await asyncio.wait([self._batches[0].published], timeout=POLL_SECONDS)
            return POLL_LIMIT
        if self._producer.pending_bytes > MAX_PENDING_BYTES:
            return 0
        if records := await asyncio.to_thread(self._consumer.poll, POLL_SECONDS, POLL_LIMIT):
            earlier = self._batches[-1].published if self._batches else None
            self._batches.append(_Batch(records, asyncio.create_task(self._answer(records, earlier))))
        return len(records)

    async def _answer(self, records: list[Record], earlier: asyncio.Task[None] | None) -> None:
        decoded = list(self._producer.decode(records, unpack_passages))
        passages = [message for _, message in decoded if isinstance(message, PassageMessage)]
        verdicts = iter(await self._judge.verdicts(passages))
        if earlier:
            await earlier
        for record, message in decoded:
            if isinstance(message, PassageMessage):
                self._producer.publish(Topic.VERDICTS, message.judged(next(verdicts)))
            else:
                self._producer.send(Topic.VERDICTS, message.key, record.value)

    def _collect(self) -> None:
        while self._batches and self._batches[0].published.done():
            records, published = self._batches.popleft()
            published.result()
            self._done |= {r.partition: Position(r.offset + 1) for r in records if r.partition in self._done}

    async def _commit(self) -> None:
        self._collect()
        if await asyncio.to_thread(self._producer.flush, POLL_SECONDS):
            await asyncio.to_thread(self._consumer.commit, self._done)

    def _take_over(self, committed: Mapping[Partition, Position]) -> None:
        self._done = dict(committed)
