"""CloudEvents over MQTT at QoS 1, with a retained topic that says whether the service is up."""

import json
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from gatewatch.settings.alerting import MqttSettings
from gatewatch_services.alerts.delivery.sender import DeliveryError, Sender, secret, tls_context

KEEPALIVE = 15


class MqttSender(Sender):
    kind = "mqtt"
    batch = 20

    def __init__(self, settings: MqttSettings, station: str) -> None:
        super().__init__(settings)
        self._address = settings.host, settings.port or (8883 if settings.tls else 1883)
        self._topic = (settings.topic or f"gatewatch/{quote(station, safe='')}").rstrip("/")
        self._availability = f"{self._topic}/availability"
        self._announces = self._connecting = False
        self._answered = threading.Event()
        self._trouble = "no answer from the broker"
        self._refusals: dict[int, str] = {}
        # Version 5, since before it a broker acknowledges even a message that its rules make it drop.
        client = self._client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_publish = self._on_publish
        client.connect_timeout = self.timeout
        client.reconnect_delay_set(1, 8)
        client.max_queued_messages_set(10 * self.batch)
        if settings.tls:
            client.tls_set_context(tls_context(settings))
        if settings.username:
            password = settings.password_env and secret(settings, settings.password_env)
            client.username_pw_set(settings.username, password)

    def start(self) -> None:
        """Only the service speaks on the availability topic: a test alert must not mark it offline."""
        self._announces = True
        self._client.will_set(self._availability, "offline", qos=1, retain=True)
        self._connect()

    def _connect(self) -> None:
        if not self._connecting:
            self._connecting = True
            self._client.connect_async(*self._address, keepalive=KEEPALIVE)
            self._client.loop_start()

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _more: Any) -> None:
        self._trouble = f"the broker refused: {reason}" if reason.is_failure else "the connection was lost"
        if self._announces and not reason.is_failure:
            client.publish(self._availability, "online", qos=1, retain=True)
        self._answered.set()

    def _on_connect_fail(self, _client: Client, _data: Any) -> None:
        self._trouble = "cannot connect to the broker"
        self._answered.set()

    def _on_publish(self, _client: Client, _data: Any, number: int, reason: ReasonCode, _more: Any) -> None:
        if reason.is_failure:
            self._refusals[number] = str(reason)

    def send(self, events: Sequence[str]) -> None:
        self._connect()
        self._answered.wait(self.timeout)
        if not self._client.is_connected():
            raise DeliveryError(self._trouble)
        self._publish([(f"{self._topic}/{_subtopic(body)}", body) for body in events])

    def _publish(self, messages: list[tuple[str, str]], retain: bool = False) -> None:
        deadline = time.monotonic() + self.timeout
        self._refusals.clear()
        for receipt in [self._client.publish(topic, body, 1, retain) for topic, body in messages]:
            try:
                receipt.wait_for_publish(max(deadline - time.monotonic(), 0))
                published = receipt.is_published()
            except (RuntimeError, ValueError) as error:
                raise DeliveryError(str(error)) from None
            if not published:
                raise DeliveryError("the broker did not acknowledge in time")
            if refusal := self._refusals.get(receipt.mid):
                raise DeliveryError(f"the broker refused: {refusal}")

    def close(self) -> None:
        if self._announces and self._client.is_connected():
            with suppress(DeliveryError):
                self._publish([(self._availability, "offline")], retain=True)
        self._client.disconnect()
        self._client.loop_stop()


def _subtopic(body: str) -> str:
    """`gatewatch.alert.raised` goes to `alert/raised`."""
    return str(json.loads(body)["type"]).removeprefix("gatewatch.").replace(".", "/")
