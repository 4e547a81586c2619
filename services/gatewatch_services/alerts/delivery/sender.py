"""What every kind of destination offers."""

import os
import ssl
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from gatewatch.errors import GatewatchError
from gatewatch.settings.alerting import Destination
from gatewatch.settings.stream import TlsSettings
from gatewatch_services.runtime.tls import client_context


class DeliveryError(GatewatchError):
    """The destination did not take the events. The text holds no secret and no URL."""

    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class RefusedError(DeliveryError):
    """The destination works, but objects to these very events. Those behind them may go first."""


class Sender(ABC):
    kind: ClassVar[str]
    batch: ClassVar[int] = 100
    """The most events that one call to `send` takes."""
    longest_pause: ClassVar[float] = 30
    """Seconds, between attempts."""

    def __init__(self, destination: Destination) -> None:
        self.name, self.only, self.timeout = destination.name, destination.only, destination.timeout

    @abstractmethod
    def send(self, events: Sequence[str]) -> None:
        """Returns only when the destination has all of these CloudEvents. Raises DeliveryError or OSError."""

    def start(self) -> None:  # noqa: B027
        """The service is up, and will stay so."""

    def close(self) -> None:  # noqa: B027
        """Let go of any connection."""


def secret(destination: Destination, variable: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise GatewatchError(f"destination {destination.name!r} needs the environment variable {variable}")
    return value


def tls_context(destination: Destination) -> ssl.SSLContext:
    return client_context(TlsSettings(enabled=True, authority=destination.authority))
