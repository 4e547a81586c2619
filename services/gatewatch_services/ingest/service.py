"""The ingest service: cameras fill the outbox on their own threads, and this one empties it."""

import threading
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from pathlib import Path

import structlog

from gatewatch.errors import GatewatchError, InputError
from gatewatch.site import Site
from gatewatch_services.bus import Bus, Producer
from gatewatch_services.ingest.cameras import Cameras
from gatewatch_services.ingest.outbox import Outbox
from gatewatch_services.ingest.plans import plans
from gatewatch_services.runtime import Service, SiteWatch

TURN_SECONDS = 0.2
WATCH_SECONDS = 1.0
DRAIN_SECONDS = 5.0
"""How long a stopping service waits for the broker to take what is buffered."""

log = structlog.get_logger(__name__)


def run_ingest(
    site_file: Path,
    connect: Callable[[Site], Bus],
    service: Service,
    *,
    only: Collection[str] = (),
    once: bool = False,
    again: bool = False,
) -> None:
    """Cameras start before `connect` returns, so that they are buffered while the broker is away."""
    watch = SiteWatch(site_file)
    site = watch.current()
    planned = plans(site, site_file.parent, only)
    if missing := [camera for camera in only if camera not in planned]:
        raise InputError(site_file, f"there is no camera {missing[0]!r} with a source")
    if not planned:
        raise InputError(site_file, "no camera has a source; add one, such as source: {kind: simulator}")
    outbox = Outbox(site.ingest.buffer_megabytes * 1e6)
    cameras = Cameras(site, site_file.parent, outbox, only, again)
    done = threading.Event()
    watcher = threading.Thread(target=_watch, args=(watch, site, cameras, outbox, done))
    with ExitStack() as stack:
        stack.callback(_report_losses, outbox)
        sources = stack.enter_context(ExitStack())
        sources.callback(cameras.close)
        cameras.follow(site)
        watcher.start()
        sources.callback(watcher.join)
        sources.callback(done.set)
        bus = stack.enter_context(closing(connect(site)))
        producer = bus.producer()
        service.ready_when("kafka", lambda: bus.reachable)
        while service.keep_going():
            outbox.send(producer, TURN_SECONDS)
            if cameras.finished and (once or cameras.all_failed) and outbox.is_delivered(producer):
                break
        sources.close()
        _drain(outbox, producer)
    if cameras.failures and not service.stopping.is_set():
        raise GatewatchError(cameras.failures[0])


def _watch(watch: SiteWatch, site: Site, cameras: Cameras, outbox: Outbox, done: threading.Event) -> None:
    while not done.wait(WATCH_SECONDS):
        outbox.report()
        if (current := watch.current()) is not site:
            cameras.follow(site := current)


def _drain(outbox: Outbox, producer: Producer) -> None:
    deadline = time.monotonic() + DRAIN_SECONDS
    while not outbox.is_delivered(producer) and time.monotonic() < deadline:
        outbox.send(producer, 0.02)


def _report_losses(outbox: Outbox) -> None:
    if lost := outbox.abandon():
        log.warning("stopped before the broker took everything", messages=lost)
