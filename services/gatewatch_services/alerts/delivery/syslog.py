"""Common Event Format lines in RFC 5424 syslog, for a SIEM."""

import re
import socket
import ssl
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version

from gatewatch.settings.alerting import SyslogSettings
from gatewatch_services.alerts.delivery.sender import Sender, tls_context
from gatewatch_services.alerts.events import Event
from gatewatch_services.alerts.records import Alert, ModeSetting

LOCAL_4 = 20 * 8
WARNING, NOTICE = 4, 5
SEVERITIES = {"gatewatch.alert.raised": 7, "gatewatch.fault.raised": 5}
VERSION = version("gatewatch")

_ESCAPES = str.maketrans({"\\": r"\\", "=": r"\=", "\n": r"\n", "\r": r"\r"})
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def cef(event: Event) -> str:
    """Users' text goes only in the extension, where a pipe means nothing. The header is all our own."""
    data, name = event.data, event.type.removeprefix("gatewatch.")
    fields: dict[str, object] = {"externalId": event.id, "rt": round(event.time.timestamp() * 1000)}
    named = {"station": event.station}
    if isinstance(data, Alert):
        title: str = data.alert
        named |= {"gate": data.gate, "camera": data.camera, "direction": data.direction, "alertId": data.id}
        named |= {"note": data.note} if data.note else {}
        fields |= {"cat": data.alert, "act": data.status, "outcome": data.label, "suser": data.reviewer}
        fields |= {"cfp1Label": "confidence", "cfp1": data.confidence, "msg": data.reason}
    elif isinstance(data, ModeSetting):
        title = data.mode
        named |= {"gate": data.gate}
        fields |= {"act": data.mode, "suser": data.set_by}
    else:
        title = data.kind
        named |= {"subject": data.subject}
        fields |= {"cat": data.kind, "msg": data.reason}
    for number, (label, text) in enumerate(named.items(), 1):
        fields |= {f"cs{number}Label": label, f"cs{number}": text}
    extension = " ".join(f"{key}={_escaped(value)}" for key, value in fields.items() if value is not None)
    summary = f"{name}: {title}".replace(".", " ").replace("_", " ").capitalize()
    return f"CEF:0|Gatewatch|Gatewatch|{VERSION}|{name}|{summary}|{SEVERITIES.get(event.type, 1)}|{extension}"


def _escaped(value: object) -> str:
    return _UNPRINTABLE.sub(" ", str(value).translate(_ESCAPES))


def syslog_line(event: Event) -> bytes:
    priority = LOCAL_4 + (WARNING if event.type in SEVERITIES else NOTICE)
    stamp = event.time.isoformat(timespec="milliseconds")
    return f"<{priority}>1 {stamp} {socket.gethostname()} gatewatch - - - {cef(event)}".encode()


class SyslogSender(Sender):
    kind = "syslog"

    def __init__(self, settings: SyslogSettings) -> None:
        super().__init__(settings)
        self._transport = settings.transport
        self._tls = tls_context(settings) if settings.transport == "tls" else None
        self._host, self._port = settings.host, settings.port or (6514 if self._tls else 514)

    def send(self, events: Sequence[str]) -> None:
        lines = [syslog_line(Event.model_validate_json(body)) for body in events]
        if self._transport == "udp":
            family, _, _, _, address = socket.getaddrinfo(self._host, self._port, type=socket.SOCK_DGRAM)[0]
            with socket.socket(family, socket.SOCK_DGRAM) as datagrams:
                for line in lines:
                    datagrams.sendto(line, address)
            return
        # Syslog has no acknowledgement, and a write to a peer that has died seems to succeed. So each batch
        # has its own connection, and counts as delivered when the peer has read to the end and hung up.
        with socket.create_connection((self._host, self._port), self.timeout) as plain:
            if self._tls is None:
                plain.sendall(b"".join(line + b"\n" for line in lines))
                plain.shutdown(socket.SHUT_WR)
                plain.recv(1)
                return
            with self._tls.wrap_socket(plain, server_hostname=self._host) as secure:
                secure.sendall(b"".join(b"%d %s" % (len(line), line) for line in lines))  # RFC 5425's framing
                with suppress(ssl.SSLEOFError):  # Some peers hang up without answering in kind.
                    secure.unwrap().close()
