"""`gatewatch record`: one camera into an MCAP file, with no broker."""

import math
import queue
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np
import structlog
from pydantic import ValidationError

from gatewatch.errors import GatewatchError, InputError
from gatewatch.recordings import recording_to
from gatewatch.settings.source import (
    DeviceSettings,
    InfraredSettings,
    IngestSettings,
    NetworkSettings,
    RecordingSettings,
    SimulatorSettings,
)
from gatewatch.site import Camera, Site
from gatewatch_services.ingest.live import LiveCameras
from gatewatch_services.ingest.packer import Batch
from gatewatch_services.ingest.plans import Plan, plans
from gatewatch_services.ingest.replay.playhead import Playhead
from gatewatch_services.ingest.replay.tapes import load_tape
from gatewatch_services.runtime import load_service_site
from gatewatch_training.simulator import Scenario

log = structlog.get_logger(__name__)


@dataclass(slots=True)
class Tally:
    began: float = math.inf
    until: float = -math.inf
    frames: int = 0
    pictures: int = 0
    in_view: int = 0

    def __str__(self) -> str:
        return f"{self.seconds:.0f} s, {self.frames:,} frames, {self.pictures:,} infrared pictures"

    def add(self, batch: Batch) -> None:
        self.began, self.until = min(self.began, batch.began), batch.frames.until
        self.frames += batch.read
        self.pictures += len(batch.pictures)
        self.in_view = int((batch.frames.times == batch.frames.times[-1:]).sum())

    @property
    def seconds(self) -> float:
        return max(self.until - self.began, 0)


class _Inbox:
    def __init__(self) -> None:
        self.items: queue.SimpleQueue[Batch | str] = queue.SimpleQueue()

    def deliver(self, batch: Batch) -> None:
        self.items.put(batch)

    def fail(self, reason: str) -> None:
        self.items.put(reason)


def plan_from_site(path: Path, camera_id: str | None) -> tuple[Site, Plan]:
    site = load_service_site(path)
    found = plans(site, path.parent)
    if camera_id not in found and (camera_id or len(found) != 1):
        raise InputError(
            path, f"choose with --camera among those with a source: {', '.join(found) or 'none'}"
        )
    return site, found[camera_id or next(iter(found))]


def plan_from_options(kind: str, options: list[str]) -> tuple[Site, Plan]:
    """For a camera that is not calibrated yet, in the simulator's station. Each option is KEY=VALUE."""
    given = {key: value for key, _, value in (option.partition("=") for option in options)}
    values = Scenario().site().model_dump()
    values["ingest"] = {key: given.pop(key) for key in IngestSettings.model_fields if key in given}
    values["cameras"][0]["source"] = given | {"kind": kind}
    try:
        site = Site.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise GatewatchError(f"--set {problem['loc'][-1]}: {problem['msg']}") from None
    [plan] = plans(site, Path()).values()
    return site, replace(plan, gates=None)


def without_infrared(plan: Plan) -> Plan:
    return replace(plan, source=plan.source.model_copy(update={"infrared": InfraredSettings(rate=0)}))


def record(
    path: Path,
    site: Site,
    plan: Plan,
    seconds: float | None,
    stopping: threading.Event,
    show: Callable[[Tally], None],
) -> Tally:
    """Until `seconds` of frames are written, `stopping` is set, or a replayed tape ends."""
    tally = Tally()
    if isinstance(plan.source, RecordingSettings | SimulatorSettings):
        batches = _replayed(site, plan.camera, plan.source, stopping)
    else:
        batches = _live(site, plan, plan.source, stopping)
    with recording_to(path, plan.camera.id) as recorder, closing(batches):
        try:
            for batch in batches:
                recorder.write(batch.frames, batch.pictures)
                tally.add(batch)
                show(tally)
                if seconds is not None and tally.seconds >= seconds:
                    break
        finally:
            if not tally.frames:
                path.unlink()
    if not tally.frames:
        raise GatewatchError(f"no frame came from {plan.camera.id}, so {path} was not made")
    return tally


def _live(
    site: Site, plan: Plan, source: DeviceSettings | NetworkSettings, stopping: threading.Event
) -> Generator[Batch, None, None]:
    """A camera that cannot be opened is an error; one that fails later is reconnected."""
    inbox, until = _Inbox(), -math.inf
    with closing(LiveCameras(site.ingest)) as cameras:
        cameras.add(plan, source, inbox)
        while not (stopping.is_set() and inbox.items.empty()):
            try:
                item = inbox.items.get(timeout=0.2)
            except queue.Empty:
                continue
            if isinstance(item, str):
                if until == -math.inf and source.kind != "network":
                    raise GatewatchError(f"{plan.camera.id}: {item}")
                log.error("camera failed", cause=item)
            elif item.began > until:
                until = item.frames.until
                yield item


def _replayed(
    site: Site, camera: Camera, source: RecordingSettings | SimulatorSettings, stopping: threading.Event
) -> Generator[Batch, None, None]:
    tape, step = load_tape(site, camera, source), site.ingest.pack
    first = tape.start + source.skip
    head = Playhead(tape, 0, source.loop, since=first - step)
    to_camera = np.linalg.inv(np.vstack([camera.to_station, (0, 0, 0, 1)]))[:3]
    for until in count(first, step):
        frames, pictures, _ = head.advance(until)
        yield Batch(frames.transformed(to_camera), pictures, len(set(frames.times.tolist())), 0)
        if until >= head.ends or stopping.wait(step / site.ingest.speed):
            return
