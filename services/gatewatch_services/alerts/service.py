"""The alert service, whichever way its input arrives."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import structlog

from gatewatch.site import Site
from gatewatch_services.alerts.delivery.courier import Courier
from gatewatch_services.alerts.delivery.sender import Sender
from gatewatch_services.alerts.records import Account
from gatewatch_services.alerts.referee import Referee
from gatewatch_services.alerts.store import Store
from gatewatch_services.alerts.store.evidence import InfraredSource

FIRST_ADMIN = Account(name="admin", role="admin")
PASSWORD_FILE = "first-password.txt"
HOUSEKEEPING_SECONDS = 30.0
INFRARED_RETRY_SECONDS = 0.5
STOP_SECONDS = 3.0

log = structlog.get_logger(__name__)


class AlertService:
    def __init__(self, site: Site, senders: Sequence[Sender] = ()) -> None:
        self.site = site
        self.store = Store(site, {sender.name: sender.only for sender in senders})
        self.store.claim()
        self.referee = Referee(site, self.store)
        self.couriers = [Courier(sender, self.store.outbox, site.station) for sender in senders]
        self.stopping = threading.Event()
        self.password_file = self.store.folder / PASSWORD_FILE
        if not self.store.accounts.listed("users"):
            self._add_first_admin()

    def follow(self, edited: Site) -> None:
        """Take the cameras and gates of `edited`, if they differ."""
        if edited.cameras is not self.site.cameras or edited.gates is not self.site.gates:
            self.site = self.site.model_copy(update={"cameras": edited.cameras, "gates": edited.gates})
            self.referee.follow(self.site)

    def _add_first_admin(self) -> None:
        # In a file, because logs are shipped to places where no password should be.
        with self.store.database.transaction():
            password = self.store.accounts.set_user(FIRST_ADMIN, "first start")
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
            with os.fdopen(os.open(self.password_file, flags, 0o600), "w") as file:
                file.write(f"{password}\n")
        log.info("created the user admin", password_in=str(self.password_file.resolve()))

    @contextmanager
    def working(self, infrared: InfraredSource) -> Iterator[None]:
        """Run delivery, the fetching of infrared and retention, and close the store afterwards."""
        evidence = self.store.evidence
        chores = [
            self._chore(lambda: evidence.collect(infrared), INFRARED_RETRY_SECONDS, evidence.wanted),
            self._chore(self.store.expire, HOUSEKEEPING_SECONDS, self.stopping),
        ]
        for courier in self.couriers:
            courier.start()
        try:
            yield
        finally:
            self.stopping.set()
            evidence.wanted.set()
            for courier in self.couriers:
                courier.stop()
            deadline = time.monotonic() + STOP_SECONDS
            for courier in self.couriers:
                courier.join(deadline)
            for chore in chores:
                chore.join(max(deadline - time.monotonic(), 0))
            self.store.close()

    def _chore(self, work: Callable[[], None], seconds: float, wake: threading.Event) -> threading.Thread:
        def repeat() -> None:
            trouble = None
            while not self.stopping.is_set():
                try:
                    work()
                    trouble = None
                except Exception as error:  # Evidence and retention must never take alerts down.
                    if str(error) != trouble:
                        log.warning("background work failed; it will be tried again", cause=str(error))
                    trouble = str(error)
                if wake.wait(seconds) and not self.stopping.is_set():
                    wake.clear()

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        return thread
