"""One contract for the bus on Kafka and in memory, and what only Kafka has."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from gatewatch.messages import MAX_BYTES, FareMessage, MessageError, Topic
from gatewatch.settings.stream import StreamSettings
from gatewatch_services.bus import BusError, MemoryBus, Position
from gatewatch_services.bus.kafka import KafkaBus, client_options
from infra.local.servers import wait_for


@pytest.fixture(params=["memory", "kafka"])
def bus(request):
    return MemoryBus() if request.param == "memory" else request.getfixturevalue("kafka_bus")


def read(consumer, count):
    records = []
    wait_for(lambda: records.extend(consumer.poll(0.2)) or len(records) >= count, f"{count} records", 60)
    return records


def test_keys_keep_their_order_and_a_successor_starts_at_the_commit(bus):
    producer = bus.producer()
    for number in range(60):
        producer.send(Topic.FARES, f"key-{number % 6}", bytes([number]))
    assert producer.flush(60)
    assert producer.pending_bytes == 0

    first = bus.consumer([Topic.FARES], "readers", shared=False)
    values = [record.value[0] for record in read(first, 60)]
    assert all([value for value in values if value % 6 == key] == list(range(key, 60, 6)) for key in range(6))
    wait_for(lambda: first.poll(0.1) or first.caught_up(Topic.FARES), "the end of the topic")
    positions = {partition: Position(offset, "a note") for partition, offset in first.positions.items()}
    assert first.commit(positions)
    first.close()

    producer.send(Topic.FARES, "key-0", b"later")
    given = {}
    second = bus.consumer([Topic.FARES], "readers", shared=False, on_assigned=given.update)
    assert [record.value for record in read(second, 1)] == [b"later"]
    assert given == positions

    rewinding = bus.consumer(
        [Topic.FARES], "readers", shared=False, on_assigned=lambda held: dict.fromkeys(held, 0)
    )
    assert len(read(rewinding, 61)) == 61


def test_a_group_divides_the_partitions_and_hands_them_back(bus):
    one, two = (bus.consumer([Topic.SKELETONS], "sharers") for _ in range(2))

    def shares(*consumers):
        with ThreadPoolExecutor() as threads:  # A rebalance needs both to be polling.
            return list(threads.map(lambda consumer: len(consumer.poll(1) or consumer.positions), consumers))

    wait_for(lambda: shares(one, two) == [1, 1], "a partition each")
    assert one.positions.keys() != two.positions.keys()
    two.close()
    wait_for(lambda: shares(one) == [2], "both partitions")


def test_the_largest_message_passes_and_garbage_becomes_a_dead_letter(bus):
    producer = bus.producer()
    with pytest.raises(MessageError, match="over the limit"):
        producer.send(Topic.FARES, "key", bytes(MAX_BYTES + 1))
    fare = FareMessage(station="riverside", gate="gate-1", time=1)
    producer.send(Topic.FARES, fare.key, bytes(MAX_BYTES))
    producer.publish(Topic.FARES, fare)

    records = read(bus.consumer([Topic.FARES], "readers", shared=False), 2)
    assert [message for _, message in producer.decode(records, FareMessage.unpack)] == [fare]
    [record] = read(bus.consumer([Topic.DEAD_LETTERS], "readers", shared=False), 1)
    letter = json.loads(record.value)
    assert (letter["topic"], letter["offset"], letter["bytes"]) == ("fares", 0, MAX_BYTES)
    assert "over the limit" in letter["reason"]


def test_topics_are_created_with_their_retention(kafka_bus, stream_settings):
    name = f"{stream_settings.prefix}infrared"
    with KafkaAdminClient(**client_options(stream_settings)) as admin:
        configs = admin.describe_configs([ConfigResource("TOPIC", name)])["topic"][name]
    assert configs["retention.ms"]["value"] == "360000"


def secure_settings(secure, password):
    tls = {"enabled": True, "authority": secure.certificate}
    login = {"username": secure.username, "password": password}
    return StreamSettings(
        prefix="secure.", kafka={"brokers": f"127.0.0.1:{secure.port}", "tls": tls, **login}
    )


def test_sasl_over_tls_carries_messages(kafka, secure):
    with KafkaBus(secure_settings(secure, secure.password)) as bus:
        bus.producer().send(Topic.FARES, "key", b"value")
        assert read(bus.consumer([Topic.FARES], "readers"), 1)[0].value == b"value"


def test_a_wrong_password_is_refused_clearly(kafka, secure):
    with pytest.raises(BusError, match="refused the SCRAM-SHA-512 login of 'gatewatch'") as refusal:
        KafkaBus(secure_settings(secure, "not-the-password"))
    assert "not-the-password" not in str(refusal.value)
