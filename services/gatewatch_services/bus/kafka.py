"""The bus on Apache Kafka."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Self, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors

from gatewatch.messages import MAX_BYTES, Topic
from gatewatch.settings.stream import StreamSettings
from gatewatch_services.bus.interface import Bus, BusError, Consumer, Headers, OnAssigned, Producer
from gatewatch_services.bus.kafka_consumer import GroupConsumer
from gatewatch_services.runtime.service import Reachability, StoppedError
from gatewatch_services.runtime.tls import client_context

STALL_SECONDS = 5
SESSION_SECONDS = 6  # The least that a broker allows by default, and so the blind spot after a crash.
RECORD_BYTES = MAX_BYTES + 48_000
YEAR_MS = 365 * 86_400_000
_WRONG_LOGIN = (errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError)

Result = TypeVar("Result")


class KafkaBus(Bus):
    """Waits for the broker, then creates the topics that are missing. `stopping` ends any wait."""

    def __init__(self, settings: StreamSettings, stopping: threading.Event | None = None) -> None:
        self._settings, self._stopping = settings, stopping or threading.Event()
        self._names = {topic: settings.prefix + topic for topic in Topic}
        self._reachability = Reachability("kafka")
        self._producers: list[_Producer] = []
        self._consumers: list[GroupConsumer] = []
        self._client = client_options(settings)
        self._patiently(self._create_topics)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def reachable(self) -> bool:
        problems = [consumer.problem for consumer in self._consumers if consumer.problem]
        if any(producer.stalled_seconds > STALL_SECONDS for producer in self._producers):
            problems.append("the broker acknowledges nothing")
        self._reachability.note(problems[0] if problems else None)
        return not problems

    def producer(self) -> Producer:
        connect = partial(
            KafkaProducer,
            **self._client,
            metrics_enabled=False,
            linger_ms=5,
            batch_size=256_000,
            max_request_size=4 * RECORD_BYTES,
            # A record that expired would leave a hole, with later ones delivered after it.
            delivery_timeout_ms=YEAR_MS,
            max_block_ms=2000,
            allow_auto_create_topics=False,
        )
        client = self._patiently(connect)
        for name in self._names.values():
            self._patiently(partial(client.partitions_for, name))
        self._producers.append(_Producer(client, self._names, self._stopping))
        return self._producers[-1]

    def consumer(
        self,
        topics: Sequence[Topic],
        group: str,
        *,
        shared: bool = True,
        on_assigned: OnAssigned | None = None,
    ) -> Consumer:
        connect = partial(
            KafkaConsumer,
            **self._client,
            group_id=f"{self._settings.prefix}gatewatch.{group}",
            metrics_enabled=False,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            session_timeout_ms=SESSION_SECONDS * 1000,
            heartbeat_interval_ms=1000,
            max_poll_interval_ms=120_000,
            fetch_max_bytes=8_000_000,
            allow_auto_create_topics=False,
        )
        names = {topic: self._names[topic] for topic in topics}
        consumer = GroupConsumer(self._patiently(connect), names, group, on_assigned, lambda: self.reachable)
        self._consumers.append(consumer)
        self._patiently(consumer.join if shared else consumer.take_all)
        return consumer

    def close(self) -> None:
        for consumer in self._consumers:
            consumer.close()
        for producer in self._producers:
            producer.close()

    def _create_topics(self) -> None:
        kafka = self._settings.kafka
        with KafkaAdminClient(**self._client) as admin:
            existing, missing = set(admin.list_topics()), {}
            for topic, name in self._names.items():
                retention = int(getattr(kafka.retention_hours, topic.name.lower()) * 3_600_000)
                # Kafka deletes only whole, closed segments: short ones make the retention true.
                configs = {"retention.ms": retention, "segment.ms": max(retention // 4, 60_000)}
                if name not in existing:
                    missing[name] = {
                        "num_partitions": 1 if topic is Topic.DEAD_LETTERS else kafka.partitions,
                        "replication_factor": kafka.replication or -1,
                        "configs": {key: str(value) for key, value in configs.items()},
                    }
            if missing:
                admin.create_topics(missing, wait_for_metadata=True)

    def _patiently(self, attempt: Callable[[], Result]) -> Result:
        kafka = self._settings.kafka
        while True:
            try:
                _knock(kafka.brokers)
                with _bootstrap_causes():
                    result = attempt()
            except _WRONG_LOGIN as error:
                raise BusError(
                    f"Kafka at {kafka.brokers} refused the {kafka.mechanism} login of {kafka.username!r}: "
                    "check the username, password and mechanism under stream.kafka"
                ) from error
            except (errors.AuthorizationError, errors.InvalidReplicationFactorError) as error:
                raise BusError(f"Kafka at {kafka.brokers} refused: {error!r:.300}") from error
            except OSError as error:
                self._reachability.note(f"{kafka.brokers}: {error}")
            except errors.TopicAlreadyExistsError:
                continue  # Another service got there first.
            except errors.KafkaError as error:
                self._reachability.note(f"{error}; if this lasts, check the login and TLS under stream.kafka")
            else:
                self._reachability.note()
                return result
            if self._stopping.wait(0.5):
                raise StoppedError


def client_options(settings: StreamSettings) -> dict[str, Any]:
    """What every kafka-python client takes."""
    kafka = settings.kafka
    options: dict[str, Any] = {
        "bootstrap_servers": [broker.strip() for broker in kafka.brokers.split(",")],
        "client_id": "gatewatch",
        "security_protocol": ("SASL_" if kafka.password else "")
        + ("SSL" if kafka.tls.enabled else "PLAINTEXT"),
        "bootstrap_timeout_ms": 3000,
        "reconnect_backoff_max_ms": 500,
        "request_timeout_ms": 15_000,
    }
    if kafka.tls.enabled:
        options["ssl_context"] = client_context(kafka.tls)
    if kafka.password:
        options["sasl_mechanism"] = kafka.mechanism
        options["sasl_plain_username"] = kafka.username
        options["sasl_plain_password"] = kafka.password.get_secret_value()
    return options


@contextmanager
def _bootstrap_causes() -> Iterator[None]:
    """A client that cannot start only logs why, and raises a timeout. This raises the cause instead."""
    causes: list[Exception] = []

    def note(record: logging.LogRecord) -> bool:
        causes.extend(part for part in record.args or () if isinstance(part, errors.KafkaError | OSError))
        return False

    logger = logging.getLogger("kafka.net.manager")
    logger.setLevel(logging.WARNING)
    logger.addFilter(note)
    try:
        yield
    except errors.KafkaTimeoutError:
        if telling := [cause for cause in causes if not isinstance(cause, errors.KafkaTimeoutError)]:
            raise next((c for c in telling if isinstance(c, _WRONG_LOGIN)), telling[0]) from None
        raise
    finally:
        logger.removeFilter(note)
        logger.setLevel(logging.NOTSET)


def _knock(brokers: str) -> None:
    """Raise OSError unless some broker listens. A client that fails to start is slow, and leaks a thread."""
    problem = OSError()
    for broker in brokers.split(","):
        host, _, port = broker.strip().rpartition(":")
        if not (host and port.isdecimal() and int(port) < 2**16):
            raise BusError(f"stream.kafka.brokers: {broker!r} is not host:port")
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=2).close()
        except OSError as error:
            problem = error
        else:
            return
    raise problem


class _Producer(Producer):
    def __init__(self, client: Any, names: dict[Topic, str], stopping: threading.Event) -> None:
        super().__init__()
        self._client, self._names, self._stopping = client, names, stopping

    def _send(self, topic: Topic, key: str, value: bytes, headers: Headers) -> None:
        name, size = self._names[topic], len(value)
        encoded = [(header, text.encode()) for header, text in headers.items()]
        while True:
            try:
                future = self._client.send(name, value, key.encode(), encoded)
                break
            except errors.KafkaTimeoutError:  # A broker that has just started may not know the topic yet.
                if self._stopping.is_set():
                    raise StoppedError from None
                time.sleep(0.1)
        future.add_callback(lambda _: self._settle(size))
        future.add_errback(
            lambda error: self._settle(size, f"Kafka refused a message on {name}: {error!r:.300}")
        )

    def close(self) -> None:
        with suppress(errors.KafkaTimeoutError):
            self._client.close(timeout=0.5)
