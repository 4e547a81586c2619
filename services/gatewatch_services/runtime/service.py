"""A service's life: /healthz, /readyz and /metrics while it runs, and a clean stop on a signal."""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse

import structlog
from prometheus_client import disable_created_metrics, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from gatewatch.errors import GatewatchError
from gatewatch_services.runtime.logs import configure_logs
from gatewatch_services.runtime.metrics import REACHABLE

STALL_SECONDS = 120

log = structlog.get_logger(__name__)


class StoppedError(Exception):
    """Ends a wait that the stop signal cut short. `running` takes it for a clean stop."""


class Service:
    """What a main loop shares with the outside. Tests make one directly, and set `stopping`."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._checks: dict[str, Callable[[], bool]] = {}
        self._last_turn: float | None = None

    def keep_going(self) -> bool:
        """The main loop's condition. Calling it shows that the loop is alive."""
        self._last_turn = time.monotonic()
        return not self.stopping.is_set()

    def ready_when(self, name: str, check: Callable[[], bool]) -> None:
        """`check` runs on another thread, and must not block."""
        self._checks = self._checks | {name: check}

    def why_dead(self) -> str | None:
        stalled = self._last_turn is not None and time.monotonic() - self._last_turn > STALL_SECONDS
        return "the main loop has stalled" if stalled else None

    def why_unready(self) -> str | None:
        if self._last_turn is None or self.stopping.is_set():
            return "starting or stopping"
        waiting = [name for name, check in self._checks.items() if not check()]
        return f"waiting for {', '.join(waiting)}" if waiting else self.why_dead()


class Reachability:
    """Whether Kafka, Redis or Ray answers, as a metric, and in the log once at each change."""

    def __init__(self, component: str) -> None:
        self._component, self._reachable = component, True
        REACHABLE.labels(component).set(1)

    def __bool__(self) -> bool:
        return self._reachable

    def note(self, problem: object = None) -> None:
        if self._reachable == (problem is None):
            return
        self._reachable = problem is None
        REACHABLE.labels(self._component).set(self._reachable)
        if self._reachable:
            log.info("reachable again", component=self._component)
        else:
            log.warning("unreachable", component=self._component, cause=str(problem))


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        """Probes come every few seconds, and would drown the log."""


@contextmanager
def running(name: str, host: str, port: int) -> Iterator[Service]:
    """Enter on the main thread. SIGTERM and SIGINT set the service's `stopping`."""
    service = Service()
    stop_on_signals(service.stopping)
    with monitored(service, name, host, port):
        yield service


@contextmanager
def monitored(service: Service, name: str, host: str, port: int) -> Iterator[None]:
    configure_logs(name)
    disable_created_metrics()  # type: ignore[no-untyped-call]
    metrics = make_wsgi_app()
    probes = {"/healthz": service.why_dead, "/readyz": service.why_unready}

    def answer(request: dict[str, Any], start: StartResponse) -> Iterable[bytes]:
        if (probe := probes.get(request["PATH_INFO"])) is None:
            return metrics(request, start)  # type: ignore[no-any-return]
        problem = probe()
        start("503 Service Unavailable" if problem else "200 OK", [("Content-Type", "text/plain")])
        return [f"{problem or 'ok'}\n".encode()]

    try:
        server = make_server(host, port, answer, ThreadingWSGIServer, _Handler)
    except OSError as error:
        raise GatewatchError(
            f"cannot serve metrics on {host}:{port}: {error.strerror}; choose another --metrics-port"
        ) from None
    threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
    log.info("starting", metrics=f"http://{host}:{server.server_port}/metrics")
    try:
        with suppress(StoppedError):
            yield
    finally:
        server.shutdown()
        server.server_close()
    log.info("stopped")


def stop_on_signals(stopping: threading.Event) -> None:
    # On a thread: the signal may interrupt `stopping.wait()` while it holds the lock that `set` needs.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
