"""Getting events to the systems that act on them: at least once, each under its one id."""

from gatewatch.errors import GatewatchError
from gatewatch.site import Site
from gatewatch_services.alerts.delivery.mqtt import MqttSender
from gatewatch_services.alerts.delivery.sender import Sender
from gatewatch_services.alerts.delivery.syslog import SyslogSender
from gatewatch_services.alerts.delivery.webhook import WebhookSender


def make_senders(site: Site) -> list[Sender]:
    """One for each destination in the site file. None connects until it is started or used."""
    settings, gates = site.alerts, {gate.id for gate in site.gates}
    for destination in settings.destinations:
        if unknown := (destination.only.gates or gates) - gates:  # It would wait for ever, with no error.
            raise GatewatchError(
                f"destination {destination.name!r} asks for {min(unknown)!r}, which is not a gate here"
            )
    return [
        *(WebhookSender(webhook) for webhook in settings.webhooks),
        *(MqttSender(broker, site.station) for broker in settings.mqtt),
        *(SyslogSender(collector) for collector in settings.syslog),
    ]
