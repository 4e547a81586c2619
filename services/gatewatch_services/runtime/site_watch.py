"""The site file's cameras and gates, followed while a service runs."""

import threading
from pathlib import Path

import structlog

from gatewatch.errors import GatewatchError
from gatewatch.site import Site
from gatewatch_services.runtime.settings import load_service_site

FOLLOWED = ("cameras", "gates")

log = structlog.get_logger(__name__)


class SiteWatch:
    """Polled, since a change behind a symbolic link or on a network mount raises no event."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._version = _version(path)
        self._site = load_service_site(path)

    def current(self) -> Site:
        """The same object until the file changes. Costs one `stat`, and is safe across threads."""
        with self._lock:
            if (version := _version(self._path)) != self._version:
                self._version = version
                self._reload()
            return self._site

    def _reload(self) -> None:
        try:
            edited = load_service_site(self._path)
        except GatewatchError as error:
            log.error("the site file cannot be used, so the cameras stay as they were", cause=str(error))
            return
        self._site = self._site.model_copy(update={name: getattr(edited, name) for name in FOLLOWED})
        if changed := [name for name, value in edited if getattr(self._site, name) != value]:
            log.warning("these settings change only at a restart", settings=changed)


def _version(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
