"""A test alert, sent straight to each destination, whatever its filter."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from gatewatch.errors import GatewatchError
from gatewatch.settings.alerting import KAFKA_DESTINATION
from gatewatch.site import Site
from gatewatch_services.alerts.delivery import make_senders
from gatewatch_services.alerts.delivery.sender import Sender
from gatewatch_services.alerts.delivery.topic import TopicSender
from gatewatch_services.alerts.events import trial_event
from gatewatch_services.runtime.service import StoppedError

KAFKA_PATIENCE = 10


def try_destinations(site: Site, kafka: bool) -> Iterator[tuple[str, str | None]]:
    """Each destination's name, and why it failed if it did."""
    body = trial_event(site.station, site.gates[0].camera, site.gates[0].id).model_dump_json()
    with ThreadPoolExecutor(max_workers=64) as pool:
        tries = {sender.name: pool.submit(_try, sender, body) for sender in make_senders(site)}
        if kafka:
            tries[KAFKA_DESTINATION] = pool.submit(_try_kafka, site, body)
        for name, outcome in tries.items():
            yield name, outcome.result()


def _try(sender: Sender, body: str) -> str | None:
    try:
        sender.send([body])
    except (GatewatchError, OSError) as error:
        return str(error)
    finally:
        sender.close()
    return None


def _try_kafka(site: Site, body: str) -> str | None:
    try:
        from gatewatch_services.bus.kafka import KafkaBus
    except ModuleNotFoundError:
        return "it needs the stream extra; --no-kafka leaves it out"

    given_up = threading.Event()
    timer = threading.Timer(KAFKA_PATIENCE, given_up.set)
    timer.start()
    try:
        with KafkaBus(site.stream, given_up) as bus:
            return _try(TopicSender(site.station, bus.producer()), body)
    except StoppedError:
        return f"no answer from {site.stream.kafka.brokers}"
    except GatewatchError as error:
        return str(error)
    finally:
        timer.cancel()
