"""The four services as processes on this machine, and what they have stored and counted."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

import httpx
import psutil
import yaml
from prometheus_client.parser import text_string_to_metric_families

from gatewatch.settings.stream import StreamSettings
from gatewatch.site import load_site
from gatewatch_services.alerts.store import DATABASE_FILE, station_folder
from infra.local.servers import GATEWATCH, Process, free_port

_HTTP = httpx.Client(trust_env=False, timeout=30)


class ServiceProcess(Process):
    def __init__(self, command: Sequence[str], log: Path, env: Mapping[str, str] | None = None) -> None:
        self.port = free_port()
        super().__init__([*command, "--metrics-port", str(self.port)], log, env)

    def ready(self) -> bool:
        try:
            return _HTTP.get(f"http://127.0.0.1:{self.port}/readyz").is_success
        except httpx.TransportError:
            return False

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that have these labels."""
        lines = _HTTP.get(f"http://127.0.0.1:{self.port}/metrics").text.splitlines()
        families = text_string_to_metric_families("\n".join(line for line in lines if line.startswith(name)))
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    def replicas(self, deployment: str) -> list[psutil.Process]:
        """Inference's processes for one model."""
        found = []
        for child in psutil.Process(self.pid).children(recursive=True):
            with suppress(psutil.Error):
                title = " ".join(child.cmdline())
                if title.startswith("ray::") and f":{deployment}" in title:
                    found.append(child)
        return found


class System:
    """One station. `site` is the site file's contents; the folders, ports and `stream` are filled in."""

    def __init__(self, folder: Path, stream: StreamSettings, site: Mapping[str, Any]) -> None:
        self.folder, self.site_file = folder, folder / "site.yaml"
        self.services: list[ServiceProcess] = []
        folder.mkdir(parents=True, exist_ok=True)
        data = str(folder / "data")
        sections = {
            "stream": stream.model_dump(mode="json", exclude_defaults=True),
            "ingest": {"state": data, "port": free_port(), **site.get("ingest", {})},
            "alerts": {"data": data, "port": free_port(), **site.get("alerts", {})},
        }
        self.site_file.write_text(yaml.safe_dump({**site, **sections}))
        self.site = load_site(self.site_file)

    def launch(
        self, name: str, *options: str, env: Mapping[str, str] | None = None, under: Sequence[str] = ()
    ) -> ServiceProcess:
        """Does not wait until the service is ready. `under` is a program to run it with."""
        command = [*under, *GATEWATCH, name, "--site", str(self.site_file)]
        log = self.folder / f"{name}-{len(self.services)}.log"
        self.services.append(ServiceProcess([*command, *options], log, env).launch())
        return self.services[-1]

    def stored(self, query: str = "SELECT * FROM passages ORDER BY time") -> list[dict[str, Any]]:
        """Rows of the alert service's database."""
        path = station_folder(self.site) / DATABASE_FILE
        with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True, timeout=30)) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(query)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for service in self.services:
            service.terminate()
        for service in self.services:
            service.stop()
