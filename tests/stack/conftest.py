"""Real Kafka and Redis. Every test in this folder has the marker `stack`."""

import secrets
from pathlib import Path
from types import SimpleNamespace

import pytest

from gatewatch.settings.stream import StreamSettings
from gatewatch_services.bus.kafka import KafkaBus
from infra.local.servers import Kafka, Redis, free_port
from infra.local.system import System


def pytest_itemcollected(item):
    if Path(__file__).parent in item.path.parents:
        item.add_marker(pytest.mark.stack)


@pytest.fixture(scope="session")
def secure(certificate):
    """A login, and where Kafka takes it over TLS."""
    password = secrets.token_hex(8)
    return SimpleNamespace(username="gatewatch", password=password, certificate=certificate, port=free_port())


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, secure):
    """Plain on `kafka.port`, and SASL over TLS on `secure.port`."""
    listener = "listener.name.secure"
    with Kafka(
        tmp_path_factory.mktemp("kafka"),
        listeners={"SECURE": ("SASL_SSL", secure.port)},
        properties={
            f"{listener}.sasl.enabled.mechanisms": "SCRAM-SHA-512",
            f"{listener}.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
            f"{listener}.ssl.keystore.type": "PEM",
            f"{listener}.ssl.keystore.location": secure.certificate,
        },
        format_options=["--add-scram", f"SCRAM-SHA-512=[name={secure.username},password={secure.password}]"],
    ) as broker:
        yield broker
        broker.kill()


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


def own_settings(kafka, redis_server, **settings):
    """Topics, groups and keys that no other test has."""
    return StreamSettings(
        prefix=f"{secrets.token_hex(4)}.",
        kafka={"brokers": f"127.0.0.1:{kafka.port}", "partitions": 2},
        redis={"port": redis_server.port},
        **settings,
    )


@pytest.fixture
def stream_settings(kafka, redis_server):
    return own_settings(kafka, redis_server)


@pytest.fixture
def kafka_bus(stream_settings):
    with KafkaBus(stream_settings) as bus:
        yield bus


@pytest.fixture(scope="session")
def make_system(kafka, redis_server, tmp_path_factory):
    """`with make_system(site, **stream) as system`, then `system.launch("windowing")` and so on."""

    def make(site, **stream):
        return System(tmp_path_factory.mktemp("system"), own_settings(kafka, redis_server, **stream), site)

    return make
