"""Looks at topics and groups from outside, with plain kafka-python."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition

from gatewatch.messages import Topic
from gatewatch.settings.stream import StreamSettings
from gatewatch_services.bus.kafka import client_options

READ_SECONDS = 300


def read_topic(stream: StreamSettings, topic: Topic) -> Iterator[Any]:
    """Every record that is there now, in order within each partition."""
    name, deadline = stream.prefix + topic, time.monotonic() + READ_SECONDS
    partitions = [TopicPartition(name, number) for number in range(stream.kafka.partitions)]
    partitions = partitions[:1] if topic is Topic.DEAD_LETTERS else partitions
    options = client_options(stream) | {"bootstrap_timeout_ms": 60_000, "auto_offset_reset": "earliest"}
    with closing(KafkaConsumer(**options)) as consumer:
        consumer.assign(partitions)
        ends = consumer.end_offsets(partitions)
        while any(consumer.position(partition) < end for partition, end in ends.items()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"could not read {name} to its end")
            for records in consumer.poll(200, 5000).values():
                yield from records


def forget_offsets(stream: StreamSettings, group: str) -> None:
    """The group, which must have no members, will read from the first offset again."""
    with KafkaAdminClient(**client_options(stream)) as admin:
        admin.delete_groups([f"{stream.prefix}gatewatch.{group}"])
