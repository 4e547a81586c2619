"""The windowing service: `skeletons` in, `passages` out, and `infrared` filed in the clip store."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from gatewatch.errors import GatewatchError
from gatewatch.messages import InfraredMessage, MessageError, SkeletonMessage, Topic
from gatewatch.site import Site
from gatewatch_services.bus import Bus, Partition, Position, Producer, Record
from gatewatch_services.clip_store import ClipStore
from gatewatch_services.runtime import Service
from gatewatch_services.windowing.camera import WatchedCamera
from gatewatch_services.windowing.shard import Shard, published_until

POLL_SECONDS = 0.25
TURN_SECONDS = 0.04
"""The shortest turn while nothing waits. A fetch costs as much as ten messages, so it should bring some."""
POLL_LIMIT = 2000
CHECKPOINT_SECONDS = 5.0
RETRY_SECONDS = 1.0
FLUSH_SECONDS = 2.0
MAX_PENDING_BYTES = 8_000_000
CAMERA_STATUS_SECONDS = 5.0
STATION_STATUS_SECONDS = 1.0
"""Of event time. Statuses are the alert service's clock."""

Sites = Callable[[], Sequence[Site]]
"""Each station's site as it now stands."""


def run_windowing(current: Sites, bus: Bus, store: ClipStore, life: Service) -> None:
    """Until `life` is told to stop."""
    sites = current()
    pool, producer = pool_name(sites), bus.producer()
    windowing = Windowing(current, bus, producer, store)
    life.ready_when("kafka", lambda: bus.reachable)
    # In a group and a thread of its own, so that no amount of infrared holds up a skeleton.
    with ThreadPoolExecutor(1, "infrared") as thread:
        filing = thread.submit(_file_infrared, sites, bus, f"infrared.{pool}", producer, store, life)
        try:
            while life.keep_going() and not filing.done():
                began = time.monotonic()
                if windowing.turn() < POLL_LIMIT:
                    time.sleep(max(0, began + TURN_SECONDS - time.monotonic()))
            windowing.checkpoint()
        finally:
            life.stopping.set()
    filing.result()


def pool_name(sites: Sequence[Site]) -> str:
    """Names the consumer group. Instances in one group must know the same stations."""
    first = sites[0]
    if len({site.station for site in sites}) < len(sites):
        raise GatewatchError("two of the site files are for the same station")
    if len(sites) > 1 and (not first.stream.pool or any(site.stream != first.stream for site in sites)):
        raise GatewatchError("stations served together need the same `stream` section, with a `pool` name")
    return first.stream.pool or first.station


class Windowing:
    def __init__(self, current: Sites, bus: Bus, producer: Producer, store: ClipStore) -> None:
        self._current, sites = current, current()
        self._sites, self._producer, self._store = {site.station: site for site in sites}, producer, store
        self._silence = sites[0].stream.camera_silence
        self._shards: dict[Partition, Shard] = {}
        self._clocks: dict[str, float] = {}
        self._checkpointed = time.monotonic()
        self._steady_since = math.inf  # When the broker began to answer without a break.
        group = f"windowing.{pool_name(sites)}"
        self._consumer = bus.consumer([Topic.SKELETONS], group, on_assigned=self._take_over)

    def turn(self) -> int:
        """Returns how many records it read."""
        if self._producer.pending_bytes > MAX_PENDING_BYTES and not self._producer.flush(POLL_SECONDS):
            return 0
        records = self._consumer.poll(POLL_SECONDS, POLL_LIMIT)
        self._follow_sites()  # After the poll, so that no camera in these records is newer than the file.
        for record in records:
            self._read(record)
        interval = RETRY_SECONDS if self._steady_since == math.inf else CHECKPOINT_SECONDS
        overdue = time.monotonic() - self._checkpointed > interval
        # A commit also proves that it is the cameras that are silent, and not the broker.
        if (overdue or self._silent()) and self.checkpoint():
            for camera in self._silent():
                for passage in camera.fall_silent():
                    self._producer.publish(Topic.PASSAGES, passage)
                self._report(camera)
        return len(records)

    def checkpoint(self) -> bool:
        committed = self._producer.flush(FLUSH_SECONDS) and self._consumer.commit(
            {partition: shard.save() for partition, shard in self._shards.items()}
        )
        self._checkpointed = time.monotonic()
        self._steady_since = min(self._steady_since, self._checkpointed) if committed else math.inf
        for shard in self._shards.values() if committed else ():
            shard.note_commit()
        return committed

    def _follow_sites(self) -> None:
        if edited := {
            site.station: site for site in self._current() if site is not self._sites[site.station]
        }:
            self._sites.update(edited)
            for passage in (passage for shard in self._shards.values() for passage in shard.follow_sites()):
                self._producer.publish(Topic.PASSAGES, passage)

    def _take_over(self, committed: Mapping[Partition, Position]) -> dict[Partition, int]:
        self._shards = {
            partition: kept
            if (kept := self._shards.get(partition)) and kept.offset >= published_until(position)
            else Shard(self._sites, self._store, position)
            for partition, position in committed.items()
        }
        self._steady_since = math.inf
        return {partition: shard.offset for partition, shard in self._shards.items()}

    def _read(self, record: Record) -> None:
        shard = self._shards[record.partition]
        shard.offset, is_new = record.offset + 1, record.offset >= shard.published
        try:
            message = SkeletonMessage.unpack(record.value)
            if message.station not in self._sites:
                return
            camera = shard.camera(message.station, message.camera)
        except MessageError as error:
            if is_new:
                self._producer.reject(record, str(error))
            return
        passages = camera.take(message, record.offset)
        if is_new:
            for passage in passages:
                self._producer.publish(Topic.PASSAGES, passage)
            ticked = camera.latest.until - self._clocks.get(message.station, -math.inf)
            if ticked >= STATION_STATUS_SECONDS or camera.heard - camera.reported > CAMERA_STATUS_SECONDS:
                self._report(camera)

    def _report(self, camera: WatchedCamera) -> None:
        status = camera.report(time.monotonic())
        self._clocks[status.station] = status.until
        self._producer.publish(Topic.PASSAGES, status)

    def _silent(self) -> list[WatchedCamera]:
        since = time.monotonic() - self._silence
        return [
            camera
            for partition, shard in self._shards.items()
            if self._steady_since < since
            for camera in shard.cameras.values()
            if camera.heard < since
            and camera.latest.state == "running"
            and self._consumer.lag(partition) == 0
        ]


def _file_infrared(
    sites: Sequence[Site], bus: Bus, group: str, producer: Producer, store: ClipStore, life: Service
) -> None:
    stations, consumer = {site.station for site in sites}, bus.consumer([Topic.INFRARED], group)
    committed = time.monotonic()
    while not life.stopping.is_set():
        records = consumer.poll(1, POLL_LIMIT)
        messages = producer.decode(records, InfraredMessage.unpack)
        store.add_infrared(message for _, message in messages if message.station in stations)
        if time.monotonic() - committed > CHECKPOINT_SECONDS and producer.flush(FLUSH_SECONDS):
            consumer.commit()
            committed = time.monotonic()
        if len(records) < POLL_LIMIT:
            time.sleep(TURN_SECONDS)
