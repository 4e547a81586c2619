"""CloudEvents over HTTP, signed to the Standard Webhooks scheme."""

import base64
import binascii
import json
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import quote

import httpx
from standardwebhooks import Webhook

from gatewatch.errors import GatewatchError
from gatewatch.settings.alerting import WebhookSettings
from gatewatch_services.alerts.delivery.sender import DeliveryError, RefusedError, Sender, secret, tls_context
from gatewatch_services.alerts.events import CONTENT_TYPE

ABOUT_THE_EVENT = {400, 409, 413, 422}
MIN_KEY_BYTES = 24


class WebhookSender(Sender):
    kind = "webhook"
    batch = 1

    def __init__(self, settings: WebhookSettings) -> None:
        super().__init__(settings)
        self._url = str(settings.url)
        self._signer = Webhook(_key(settings))
        self._client = httpx.Client(
            verify=tls_context(settings), timeout=self.timeout, follow_redirects=False
        )

    def send(self, events: Sequence[str]) -> None:
        for body in events:
            event_id, now = quote(json.loads(body)["id"], safe=""), datetime.now(UTC)
            headers = {
                "content-type": CONTENT_TYPE,
                "user-agent": "Gatewatch",
                "webhook-id": event_id,
                "webhook-timestamp": str(int(now.timestamp())),
                "webhook-signature": self._signer.sign(event_id, now, body),
            }
            try:
                # Streamed and left unread: the status is the answer, and the body could be endless.
                with self._client.stream("POST", self._url, content=body, headers=headers) as response:
                    _check(response)
            except httpx.HTTPError as error:
                raise DeliveryError(str(error) or type(error).__name__) from None

    def close(self) -> None:
        self._client.close()


def _key(settings: WebhookSettings) -> bytes:
    encoded = secret(settings, settings.secret_env).removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except (binascii.Error, ValueError):
        key = b""
    if len(key) < MIN_KEY_BYTES:
        raise GatewatchError(
            f"{settings.secret_env} must be whsec_ and then at least {MIN_KEY_BYTES} bytes in base64. "
            "Make one with: echo whsec_$(openssl rand -base64 32)"
        )
    return key


def _check(response: httpx.Response) -> None:
    if response.is_success:
        return
    cause = f"HTTP {response.status_code}" + ("; redirects are not followed" if response.is_redirect else "")
    if response.status_code in ABOUT_THE_EVENT:
        raise RefusedError(cause)
    raise DeliveryError(cause, retry_after(response.headers.get("retry-after", "")))


def retry_after(header: str) -> float:
    """Seconds to wait, from a count of seconds or a date; 0 if it is neither."""
    try:
        return (
            float(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - time.time()
        )
    except (ValueError, OverflowError):
        return 0
