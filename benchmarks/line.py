"""A line of simulated cameras on the real services, and what they cost."""

import json
import math
import secrets
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from rich.table import Table

from gatewatch.messages import SkeletonMessage, Topic
from gatewatch.settings.stream import StreamSettings
from gatewatch.windower import Windower
from gatewatch_training.simulator import Scenario
from infra.local.servers import Kafka, Process, Redis, wait_for
from infra.local.system import ServiceProcess, System
from infra.local.topics import read_topic

SERVICES = ("ingest", "windowing", "inference", "alerts")
TAPE_SECONDS = 120
FIRST_SEED = 1000
WARM_UP_SECONDS = 8


@dataclass(frozen=True)
class Servers:
    folder: Path
    kafka: Kafka
    redis: Redis

    def settings(self, **settings: Any) -> StreamSettings:
        """With topics of its own."""
        return StreamSettings(
            prefix=f"{secrets.token_hex(4)}.",
            kafka={"brokers": f"127.0.0.1:{self.kafka.port}"},
            redis={"port": self.redis.port},
            **settings,
        )


@contextmanager
def servers() -> Iterator[Servers]:
    with TemporaryDirectory(prefix="gatewatch-bench") as name:
        folder = Path(name)
        stamped_by_broker = {"log.message.timestamp.type": "LogAppendTime"}
        with Redis(folder) as redis, Kafka(folder, properties=stamped_by_broker) as kafka:
            yield Servers(folder, kafka, redis)
            kafka.kill()


def line_site(cameras: int, infrared: bool = False) -> dict[str, Any]:
    """Each camera: 30 frames a second, three gates, 30 passages a minute, one in twenty of them fraud.

    Cameras that share a simulation begin at different places in it. Infrared is slow to render, so fewer
    simulations are made with it.
    """
    one, tapes = Scenario().site().model_dump(mode="json", exclude_defaults=True), 3 if infrared else 50
    site: dict[str, Any] = {"station": "line", "cameras": [], "gates": []}
    for number in range(cameras):
        name, skip = f"cam-{number}", number // tapes * TAPE_SECONDS / math.ceil(cameras / tapes)
        source = {"kind": "simulator", "seconds": TAPE_SECONDS, "seed": FIRST_SEED + number % tapes}
        source |= {"skip": skip} if infrared else {"skip": skip, "infrared": {"rate": 0}}
        site["cameras"].append({**one["cameras"][0], "id": name, "source": source})
        site["gates"] += [{**gate, "id": f"{name}-{gate['id']}", "camera": name} for gate in one["gates"]]
    return site


def family(process: Process) -> list[psutil.Process]:
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def cpu_seconds(processes: Mapping[str, Process]) -> Counter[str]:
    """By name, with every descendant: inference's includes all of Ray."""
    spent = Counter[str]()
    for name, process in processes.items():
        for member in family(process):
            with suppress(psutil.NoSuchProcess):
                spent[name] += sum(member.cpu_times()[:4])
    return spent


def cores(processes: Mapping[str, Process], seconds: float) -> dict[str, float]:
    """The cores that each uses over the next `seconds`."""
    began, before = time.monotonic(), cpu_seconds(processes)
    time.sleep(seconds)
    spent, elapsed = cpu_seconds(processes) - before, time.monotonic() - began
    return {name: spent[name] / elapsed for name in processes}


def megabytes(process: Process) -> float:
    """Resident memory that no file backs, with every descendant's."""
    total = 0
    for member in family(process):
        with suppress(psutil.NoSuchProcess):
            memory = member.memory_info()
            total += memory.rss - memory.shared
    return total / 1e6


class Line(System):
    def __init__(self, on: Servers, site: Mapping[str, Any], **stream: Any) -> None:
        settings = on.settings(**stream)
        super().__init__(on.folder / settings.prefix, settings, site)
        self.named: dict[str, ServiceProcess] = {}
        self._servers = {"kafka": on.kafka, "redis": on.redis}

    @property
    def processes(self) -> dict[str, Process]:
        return {**self.named, **self._servers}

    def start(self, hosts: int = 1) -> None:
        """Ingest comes last, so that nothing begins behind. The cameras of one of its `hosts` are in step."""
        self.named = {name: self.launch(name) for name in SERVICES[1:]}
        for service in self.named.values():
            service.wait_until_ready()
        shares = (self.site.cameras[host::hosts] for host in range(hosts))
        ingests = [self.launch("ingest", *(f"--camera={camera.id}" for camera in share)) for share in shares]
        self.named = {"ingest": ingests[0], **self.named}
        for ingest in ingests:
            frames = partial(ingest.wait_until_ready().metric, "gatewatch_frames_total")
            wait_for(frames, "the simulations", 600)

    def delay(self) -> float:
        """Seconds since the crossing of the newest passage stored, which grows with any backlog."""
        return time.time() - (self.stored("SELECT max(time) AS time FROM passages")[0]["time"] or 0)

    def lag(self) -> float:
        return sum(service.metric("gatewatch_consumer_lag") for service in self.services if service.ready())

    def alert_latencies(self, since: float) -> list[float]:
        """From each crossing to the moment at which the broker appended its alert."""
        records = read_topic(self.site.stream, Topic.ALERTS)
        pairs = ((json.loads(record.value)["data"]["time"], record.timestamp / 1000) for record in records)
        return [appended - crossed for crossed, appended in pairs if crossed >= since]

    def kilobytes_a_camera_second(self, topic: Topic) -> float:
        records = [(record.timestamp, len(record.value)) for record in read_topic(self.site.stream, topic)]
        milliseconds, sizes = zip(*records, strict=True)
        return sum(sizes) / (max(milliseconds) - min(milliseconds)) / len(self.site.cameras)

    def stop_ingest(self) -> None:
        ingest = self.named["ingest"]
        if ingest.exit_code is None and ingest.metric("gatewatch_drops_total", what="skeletons"):
            raise RuntimeError("ingest dropped frames, so the passages in them cannot be counted")
        ingest.stop()

    def lost(self) -> tuple[int, int]:
        """Stops ingest. How many passages were never stored, and how many its frames hold."""
        self.stop_ingest()
        if self.named["windowing"].metric("gatewatch_gaps_total"):
            raise RuntimeError("messages are missing, so the passages in them cannot be counted")
        windowers = {camera.id: Windower(self.site, camera.id) for camera in self.site.cameras}
        missing = set[str]()
        for record in read_topic(self.site.stream, Topic.SKELETONS):
            message = SkeletonMessage.unpack(record.value)
            missing.update(passage.id for passage, _ in windowers[message.camera].feed(message.frames))
        expected = len(missing)

        def all_stored() -> bool:
            # The last passage without a fare is stored as waiting, since the fares stop with ingest.
            rows = self.stored("SELECT id FROM passages UNION SELECT id FROM waiting")
            missing.difference_update(row["id"] for row in rows)
            return not missing

        with suppress(TimeoutError):
            wait_for(all_stored, "the last passages", 45)
        return len(missing), expected

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        shutil.rmtree(self.folder / "data", ignore_errors=True)


@dataclass(frozen=True)
class Cost:
    cameras: int
    cores: dict[str, float]
    keeps_up: bool

    @property
    def cameras_per_core(self) -> float:
        """Of the four services and Ray. Zero if they fell behind."""
        return self.cameras / sum(self.cores.get(name, 0) for name in SERVICES) if self.keeps_up else 0


def measure_cost(line: Line, seconds: float) -> Cost:
    time.sleep(WARM_UP_SECONDS)
    used = cores(line.processes, seconds)
    return Cost(len(line.site.cameras), used, keeps_up=line.delay() < 3)


def cost_table(costs: Mapping[str, Cost]) -> Table:
    parts = (*SERVICES, "kafka", "redis")
    caption = "Ingest includes the load generator, and inference all of Ray."
    table = Table("Run", "Cameras", *parts, "Cameras a core", title="Cores used", caption=caption)
    for run, cost in costs.items():
        used = (f"{cost.cores[part]:.3f}" if part in cost.cores else "" for part in parts)
        table.add_row(run, str(cost.cameras), *used, f"{cost.cameras_per_core:.1f}")
    return table


def step(name: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {name}", file=sys.stderr, flush=True)
