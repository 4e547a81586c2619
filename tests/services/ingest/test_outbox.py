from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from gatewatch.messages import MAX_BYTES, Topic
from gatewatch_services.bus import MemoryBus
from gatewatch_services.ingest.outbox import ENTRY_BYTES, Outbox
from tests.services.ingest.rig import metric

SIZE = 1000 - ENTRY_BYTES
TOPICS = (Topic.SKELETONS, Topic.INFRARED, Topic.FARES)


def message(number, size=SIZE):
    return SimpleNamespace(key="riverside/cam-1", pack=lambda: number.to_bytes(size))


def drops(topic, cause="buffer_full"):
    return metric("drops_total", what=topic, cause=cause)


def delivered(outbox, bus=None, producer=None):
    bus = bus or MemoryBus()
    producer = producer or bus.producer()
    bus.set_reachable(True)
    outbox.send(producer, 0)
    assert outbox.is_delivered(producer)
    return {topic: [int.from_bytes(value) for value in bus.values(topic)] for topic in TOPICS}


def test_infrared_is_given_up_first():
    outbox = Outbox(10_000)
    for number in range(8):
        outbox.put(Topic.SKELETONS, message(number))
        outbox.put(Topic.INFRARED, message(number))
    outbox.report()
    assert metric("buffered_bytes", topic="skeletons") == 8000
    assert delivered(outbox) == {Topic.SKELETONS: list(range(8)), Topic.INFRARED: [6, 7], Topic.FARES: []}


def test_then_the_oldest_skeletons_but_never_a_fare():
    outbox = Outbox(4000)
    outbox.put(Topic.FARES, message(0))
    for number in range(8):
        outbox.put(Topic.SKELETONS, message(number))
    assert delivered(outbox) == {Topic.SKELETONS: [5, 6, 7], Topic.INFRARED: [], Topic.FARES: [0]}


@given(st.lists(st.sampled_from([*TOPICS, "send", "outage", "recovery"]), max_size=80))
def test_every_message_is_delivered_in_order_or_counted(steps):
    bus, outbox, before = MemoryBus(), Outbox(8000), {topic: drops(topic) for topic in TOPICS}
    producer = bus.producer()
    for number, step in enumerate(steps):
        if step in TOPICS:
            outbox.put(step, message(number))
        elif step == "send":
            outbox.send(producer, 0)
        else:
            bus.set_reachable(step == "recovery")
        assert producer.pending_bytes <= 2000 + SIZE
    for topic, numbers in delivered(outbox, bus, producer).items():
        assert numbers == sorted(set(numbers))
        assert len(numbers) + drops(topic) - before[topic] == steps.count(topic)


def test_a_receipt_waits_for_the_broker():
    bus, outbox, receipts = MemoryBus(), Outbox(1e6), []
    producer = bus.producer()
    bus.set_reachable(False)
    outbox.put(Topic.SKELETONS, message(0))
    outbox.when_acknowledged(lambda: receipts.append(len(bus.values(Topic.SKELETONS))))
    outbox.put(Topic.SKELETONS, message(1))
    outbox.send(producer, 0)
    assert not receipts
    assert delivered(outbox, bus, producer)[Topic.SKELETONS] == [0, 1]
    assert receipts == [1]


def test_oversize_and_abandoned_messages_are_counted():
    outbox, before = Outbox(1e8), (drops("infrared", "oversize"), drops("skeletons", "shutdown"))
    outbox.put(Topic.INFRARED, message(0, MAX_BYTES + 1))
    outbox.put(Topic.SKELETONS, message(0))
    assert outbox.abandon() == 1
    assert (drops("infrared", "oversize"), drops("skeletons", "shutdown")) == (before[0] + 1, before[1] + 1)
