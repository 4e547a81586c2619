"""The WebSocket server through which a tracker in any language feeds a camera's frames."""

import asyncio
import hmac
import ipaddress
import logging
import secrets
import ssl
import threading
import time
from collections.abc import Coroutine
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

import structlog
from websockets import CloseCode, ConnectionClosed, Request, Response
from websockets.asyncio.server import Server, ServerConnection, serve

from gatewatch.errors import GatewatchError, InputError
from gatewatch.settings.source import IngestSettings, NetworkSettings
from gatewatch_services.ingest.packer import Packer, Sink
from gatewatch_services.ingest.plans import Plan
from gatewatch_services.ingest.sources.network_frames import parse_frame

MAX_MESSAGE_BYTES = 1_000_000
MAX_RATE = 120
"""Frames a second from one camera."""
MAX_BURST = 3600
"""Frames beyond that rate, for a backlog sent after a break."""
MAX_AHEAD = 60.0
"""Seconds by which a sender's clock may lead. Time cannot go back: a later frame would blind the camera."""
MIN_TOKEN_LENGTH = 16
HANDSHAKE_SECONDS = 5

Result = TypeVar("Result")

log = structlog.get_logger(__name__)
# It would log a traceback for each port scan.
logging.getLogger("websockets.server").setLevel(logging.CRITICAL)


@dataclass(slots=True)
class _Camera:
    token: bytes
    packer: Packer
    sink: Sink
    keeps_own_time: bool
    connection: ServerConnection | None = None
    booked_until: float = 0
    """When the frames so far would have finished arriving at MAX_RATE."""


class Listener:
    """Serves every network camera from one thread, at /cameras/ID."""

    def __init__(self, settings: IngestSettings) -> None:
        tls = _tls(settings)
        self._cameras: dict[str, _Camera] = {}
        self._refusal_logged = 0.0
        self._loop = asyncio.new_event_loop()
        try:
            self._server = self._loop.run_until_complete(self._serve(settings, tls))
        except OSError as error:
            self._loop.close()
            where = f"{settings.host}:{settings.port}"
            raise GatewatchError(f"cannot listen on {where}: {error.strerror}; see ingest.port") from None
        self._thread = threading.Thread(target=self._loop.run_forever, name="listener", daemon=True)
        self._thread.start()
        log.info(
            "listening", address=f"{'wss' if tls else 'ws'}://{settings.host}:{settings.port}/cameras/ID"
        )

    def add(self, plan: Plan, source: NetworkSettings, sink: Sink) -> None:
        token = _token(source.token_file)
        self._cameras[plan.camera.id] = _Camera(token, Packer(plan), sink, source.clock == "sender")

    def remove(self, camera_id: str) -> None:
        self._run(self._remove(camera_id))

    def close(self) -> None:
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _serve(self, settings: IngestSettings, tls: ssl.SSLContext | None) -> Server:
        return await serve(
            self._receive,
            settings.host,
            settings.port,
            ssl=tls,
            process_request=self._admit,
            compression=None,
            server_header=None,
            max_size=MAX_MESSAGE_BYTES,
            max_queue=8,
            open_timeout=HANDSHAKE_SECONDS,
            close_timeout=1,
        )

    async def _remove(self, camera_id: str) -> None:
        if camera := self._cameras.pop(camera_id, None):
            await _dismiss(camera, CloseCode.GOING_AWAY, "the camera was changed or removed")

    async def _close(self) -> None:
        self._server.close()
        await self._server.wait_closed()

    def _admit(self, connection: ServerConnection, request: Request) -> Response | None:
        if self._authorised(request):
            return None
        if time.monotonic() - self._refusal_logged > 1:
            self._refusal_logged = time.monotonic()
            log.warning(
                "refused a connection: unknown camera or wrong token", peer=connection.remote_address[0]
            )
        response = connection.respond(HTTPStatus.UNAUTHORIZED, "Unknown camera or wrong token.\n")
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    def _authorised(self, request: Request) -> _Camera | None:
        camera = self._cameras.get(unquote(request.path.removeprefix("/cameras/")))
        scheme, _, token = ",".join(request.headers.get_all("Authorization")).partition(" ")
        offered = token.strip().encode(errors="replace")
        matches = camera and scheme.lower() == "bearer" and hmac.compare_digest(offered, camera.token)
        return camera if matches else None

    async def _receive(self, connection: ServerConnection) -> None:
        if not (connection.request and (camera := self._authorised(connection.request))):
            return  # Removed during the handshake.
        # A tracker that restarts is back before its old connection is known to be dead.
        await _dismiss(camera, CloseCode.POLICY_VIOLATION, "another connection took over", connection)
        try:
            async for message in connection:
                if camera.connection is not connection:
                    break
                _take(camera, message)
                await asyncio.sleep(0)  # Or one camera's backlog would hold up the others.
        except GatewatchError as error:
            camera.sink.fail(str(error))
            await connection.close(CloseCode.INVALID_DATA, str(error).encode()[:123].decode(errors="ignore"))
        except ConnectionClosed as error:
            if camera.connection is connection:
                camera.sink.fail(f"the connection broke: {error}")
        finally:
            if camera.connection is connection:
                await _dismiss(camera, CloseCode.NORMAL_CLOSURE, "")


def _take(camera: _Camera, message: str | bytes) -> None:
    steady, now = time.monotonic(), time.time()
    if camera.booked_until - steady > MAX_BURST / MAX_RATE:
        raise GatewatchError(f"over the limit of {MAX_RATE} frames a second")
    camera.booked_until = max(camera.booked_until, steady) + 1 / MAX_RATE
    capture = parse_frame(message)
    if camera.keeps_own_time and capture.time > now + MAX_AHEAD:
        raise GatewatchError(f"time: over {MAX_AHEAD:g} s ahead of this host's clock")
    if batch := camera.packer.add(capture, now):
        camera.sink.deliver(batch)


async def _dismiss(
    camera: _Camera, code: int, reason: str, successor: ServerConnection | None = None
) -> None:
    connection, camera.connection = camera.connection, successor
    if batch := camera.packer.flush():
        camera.sink.deliver(batch)
    if connection:
        await connection.close(code, reason)


def _token(path: Path) -> bytes:
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(32) + "\n", encoding="ascii")
            log.info("made a token", file=str(path))
        token = path.read_bytes().strip()
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
    if len(token) < MIN_TOKEN_LENGTH or not token.isascii():
        raise InputError(path, f"a token has at least {MIN_TOKEN_LENGTH} characters, all ASCII")
    return token


def _tls(settings: IngestSettings) -> ssl.SSLContext | None:
    if settings.certificate is None:
        if not (settings.plaintext or _is_loopback(settings.host)):
            raise GatewatchError(
                f"on {settings.host}, tokens and infrared would cross the network unencrypted: "
                "set ingest.certificate, or ingest.plaintext if a proxy provides TLS"
            )
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(settings.certificate, settings.key)
    except OSError as error:
        raise InputError(settings.certificate, f"cannot load it and its key: {error.strerror}") from None
    return context


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
