"""CloudEvents on the `alerts` topic, in the Kafka binding's structured mode."""

from collections.abc import Sequence

from gatewatch.messages import Topic
from gatewatch.settings.alerting import KAFKA_DESTINATION, Destination
from gatewatch_services.alerts.delivery.sender import DeliveryError, Sender
from gatewatch_services.alerts.events import CONTENT_TYPE
from gatewatch_services.bus import Producer


class TopicSender(Sender):
    kind = "kafka"
    longest_pause = 0.5

    def __init__(self, station: str, producer: Producer | None = None) -> None:
        super().__init__(Destination(name=KAFKA_DESTINATION))
        self.producer, self._station = producer, station
        self._unconfirmed: set[str] = set()

    def send(self, events: Sequence[str]) -> None:
        if self.producer is None:
            raise DeliveryError("the broker has not answered yet")
        for body in events:
            if body not in self._unconfirmed:  # The producer itself retries what it has been given.
                self.producer.send(Topic.ALERTS, self._station, body.encode(), {"content-type": CONTENT_TYPE})
                self._unconfirmed.add(body)
        if not self.producer.flush(self.timeout):
            raise DeliveryError("the broker has not acknowledged")
        self._unconfirmed.clear()
