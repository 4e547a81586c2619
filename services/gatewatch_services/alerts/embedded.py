"""The alert service with no broker: on a simulated station, or on a recording that is to be reviewed."""

import hashlib
import logging
import tempfile
import threading
import time
import webbrowser
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gatewatch.analysis import Finding
from gatewatch.errors import InputError
from gatewatch.messages import CameraStatus
from gatewatch.settings.alerting import AlertSettings
from gatewatch.site import Site
from gatewatch_services.alerts.api.access import Door
from gatewatch_services.alerts.api.server import serving
from gatewatch_services.alerts.delivery import make_senders
from gatewatch_services.alerts.service import FIRST_ADMIN, AlertService
from gatewatch_services.runtime import load_service_site
from gatewatch_services.runtime.logs import configure_logs
from gatewatch_services.runtime.service import stop_on_signals


@contextmanager
def _console(service: AlertService, open_browser: bool) -> Iterator[None]:
    """Serve the console, and sign its user in by a link that works once."""
    door = Door()
    with serving(service, door) as address:
        link = f"{address}/#code={door.new_link(FIRST_ADMIN.name)}"
        print(f"\nThe console is open. This link signs you in, once:\n\n    {link}\n")
        print(f"After that, sign in as {FIRST_ADMIN.name}; the password is in {service.password_file}")
        print("Press Ctrl-C to stop.", flush=True)
        if open_browser:
            threading.Thread(target=_open_window, args=(link,), daemon=True).start()
        yield


def _open_window(link: str) -> None:
    # Over SSH the only browser may be a text one, which would take the terminal and cannot run the console.
    with suppress(webbrowser.Error):
        if type(browser := webbrowser.get()) is not webbrowser.GenericBrowser:
            browser.open(link)


def _start(site: Site, deliver: bool) -> AlertService:
    configure_logs("alerts")
    logging.getLogger("gatewatch_services").setLevel(logging.ERROR)
    service = AlertService(site, make_senders(site) if deliver else ())
    stop_on_signals(service.stopping)
    return service


def run_demo(port: int | None = None, open_browser: bool = True, deliver: Path | None = None) -> None:
    """The console on a live simulated station, until Ctrl-C. It leaves nothing on the disk.

    `deliver` is a site file whose destinations are to get the simulated alerts.
    """
    from gatewatch_services.alerts.demo import DemoStation

    given = load_service_site(deliver).alerts if deliver else AlertSettings()
    station = DemoStation()
    with tempfile.TemporaryDirectory(prefix="gatewatch-demo-") as folder:
        settings = AlertSettings(
            data=Path(folder), port=port or 0, webhooks=given.webhooks, mqtt=given.mqtt, syslog=given.syslog
        )
        service = _start(station.site.model_copy(update={"alerts": settings}), deliver=True)
        with service.working(station.with_infrared):
            station.play_history(service.referee, service.store.ledger)
            with _console(service, open_browser):
                station.play_live(service.referee, service.stopping)


def review_folder(site: Site, recording: Path, fares: Path | None, *choices: object) -> Path:
    """The same input finds its earlier reviews. Other input, which may rule otherwise, starts afresh."""
    digest = hashlib.sha256(repr((site.model_dump_json(exclude={"alerts", "stream"}), choices)).encode())
    for path in filter(None, (recording, fares)):
        try:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise InputError(path, error.strerror or str(error)) from error
    return site.alerts.data / "recordings" / f"{recording.stem[:60]}-{digest.hexdigest()[:10]}"


def store_findings(service: AlertService, findings: Iterable[Finding]) -> None:
    """All of a recording's rulings, or none if it turns out to be bad."""
    store, until, camera = service.store, 0.0, None
    with store.database.transaction():
        for ruling, clip in findings:
            if service.stopping.is_set():
                raise KeyboardInterrupt
            if store.ledger.record(ruling, clip) and ruling.alert:
                store.evidence.add_infrared(ruling.passage, time.time(), clip)
            until, camera = max(until, ruling.passage.time), ruling.passage.camera
    if camera:
        service.referee.take(CameraStatus(service.site.station, camera, until, time.time(), state="ended"))


def run_review(site: Site, findings: Iterable[Finding], open_browser: bool, deliver: bool) -> None:
    """The console on a recording's alerts, until Ctrl-C."""
    service = _start(site, deliver)
    store_findings(service, findings)
    with service.working(lambda _passage, clip: clip), _console(service, open_browser):
        service.stopping.wait()
