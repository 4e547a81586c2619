"""The web server, on a thread of its own."""

import ipaddress
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
import uvicorn

from gatewatch.errors import GatewatchError
from gatewatch_services.alerts.api import make_app
from gatewatch_services.alerts.api.access import Door
from gatewatch_services.alerts.service import AlertService

log = structlog.get_logger(__name__)


@contextmanager
def serving(service: AlertService, door: Door | None = None) -> Iterator[str]:
    """Yields the console's address."""
    settings = service.site.alerts
    config = uvicorn.Config(
        make_app(service, door or Door()),
        ssl_certfile=settings.tls_certificate,
        ssl_keyfile=settings.tls_key,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    try:
        config.load()
    except OSError as error:
        raise GatewatchError(f"cannot load the TLS certificate {settings.tls_certificate}: {error}") from None
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        where = f"{settings.host}:{settings.port}"
        raise GatewatchError(f"cannot serve the console on {where}: {error}; choose another --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else each answer waits 40 ms for an ACK.
    address, port = listener.getsockname()[:2]
    if not config.is_ssl and not ipaddress.ip_address(address).is_loopback:
        log.warning("the console listens beyond this machine without TLS; put a TLS proxy in front of it")
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="console", daemon=True)
    thread.start()
    try:
        host = f"[{settings.host}]" if family == socket.AF_INET6 else settings.host
        yield f"{'https' if config.is_ssl else 'http'}://{host}:{port}"
    finally:
        service.stopping.set()
        service.store.outbox.announce()  # Open streams wake, see that it is time, and end.
        server.should_exit = True
        thread.join()
        listener.close()
