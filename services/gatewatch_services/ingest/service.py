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
from gatewatch_services.runtime import Service, load_service_site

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
    version, site = _version(site_file), load_service_site(site_file)
    planned = plans(site, site_file.parent, only)
    if missing := [camera for camera in only if camera not in planned]:
        raise InputError(site_file, f"there is no camera {missing[0]!r} with a source")
    if not planned:
        raise InputError(site_file, "no camera has a source; add one, such as source: {kind: simulator}")
    outbox = Outbox(site.ingest.buffer_megabytes * 1e6)
    cameras = Cameras(site, site_file.parent, outbox, only, again)
    done = threading.Event()
    watcher = threading.Thread(target=_watch, args=(site_file, version, site, cameras, outbox, done))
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


def _watch(
    path: Path, version: object, first: Site, cameras: Cameras, outbox: Outbox, done: threading.Event
) -> None:
    """Polls, since a change behind a symbolic link or on a network mount raises no event."""
    while not done.wait(WATCH_SECONDS):
        outbox.report()
        if (current := _version(path)) == version:
            continue
        version = current
        try:
            site = load_service_site(path)
        except GatewatchError as error:
            log.error("the site file cannot be used, so the cameras stay as they were", cause=str(error))
            continue
        fixed = {"station": first.station, "ingest": first.ingest, "stream": first.stream}
        if changed := [name for name, value in fixed.items() if getattr(site, name) != value]:
            log.warning("these settings change only at a restart", settings=changed)
        cameras.follow(site.model_copy(update=fixed))


def _version(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def _drain(outbox: Outbox, producer: Producer) -> None:
    deadline = time.monotonic() + DRAIN_SECONDS
    while not outbox.is_delivered(producer) and time.monotonic() < deadline:
        outbox.send(producer, 0.02)


def _report_losses(outbox: Outbox) -> None:
    if lost := outbox.abandon():
        log.warning("stopped before the broker took everything", messages=lost)
