"""`gatewatch record`: one camera into an MCAP file, with no broker."""

import math
import queue
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import structlog
from pydantic import ValidationError

from gatewatch.errors import GatewatchError, InputError
from gatewatch.recordings import Recorder, recording_to
from gatewatch.settings.source import InfraredSettings, IngestSettings, RecordingSettings, SimulatorSettings
from gatewatch.site import Camera
from gatewatch_services.ingest.live import LiveCameras
from gatewatch_services.ingest.packer import Batch
from gatewatch_services.ingest.plans import Plan, plans
from gatewatch_services.runtime import load_service_site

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


def plan_from_site(path: Path, camera_id: str | None) -> tuple[Plan, IngestSettings]:
    site = load_service_site(path)
    found = plans(site, path.parent)
    if camera_id not in found and (camera_id or len(found) != 1):
        raise InputError(
            path, f"choose with --camera among those with a source: {', '.join(found) or 'none'}"
        )
    return found[camera_id or next(iter(found))], site.ingest


def plan_from_options(kind: str, options: list[str], camera_id: str) -> tuple[Plan, IngestSettings]:
    """For a camera that is not calibrated yet. Each option is KEY=VALUE."""
    given: dict[str, object] = dict(option.partition("=")[::2] for option in options)
    listening = {key: given.pop(key) for key in ("host", "port", "certificate", "key") if key in given}
    try:
        values = {"id": camera_id, "to_station": np.eye(3, 4).tolist(), "source": given | {"kind": kind}}
        camera, settings = Camera.model_validate(values), IngestSettings.model_validate(listening)
    except ValidationError as error:
        problem = error.errors()[0]
        raise GatewatchError(f"--set {problem['loc'][-1]}: {problem['msg']}") from None
    assert camera.source
    return Plan(camera, camera.source, None, settings.pack), settings


def without_infrared(plan: Plan) -> Plan:
    return replace(plan, source=plan.source.model_copy(update={"infrared": InfraredSettings(rate=0)}))


def record(
    path: Path,
    plan: Plan,
    settings: IngestSettings,
    seconds: float | None,
    stopping: threading.Event,
    show: Callable[[Tally], None],
) -> Tally:
    """Until `seconds` of frames are written, or `stopping` is set.

    A camera that cannot be opened is an error; one that fails later is reconnected.
    """
    if isinstance(plan.source, RecordingSettings | SimulatorSettings):
        raise GatewatchError(
            f"{plan.camera.id} is a {plan.source.kind}, and only a live camera can be recorded"
        )
    inbox, tally = _Inbox(), Tally()
    with recording_to(path, plan.camera.id) as recorder:
        try:
            with closing(LiveCameras(settings)) as cameras:
                cameras.add(plan, plan.source, inbox)
                while not stopping.is_set() and (seconds is None or tally.seconds < seconds):
                    with suppress(queue.Empty):
                        item = inbox.items.get(timeout=0.2)
                        if isinstance(item, str) and not tally.frames and plan.source.kind != "network":
                            raise GatewatchError(f"{plan.camera.id}: {item}")
                        _write(item, recorder, tally)
                        show(tally)
            while not inbox.items.empty():
                _write(inbox.items.get(), recorder, tally)
        finally:
            if not tally.frames:
                path.unlink()
    if not tally.frames:
        raise GatewatchError(f"no frame came from {plan.camera.id}, so {path} was not made")
    return tally


def _write(item: Batch | str, recorder: Recorder, tally: Tally) -> None:
    if isinstance(item, str):
        log.error("camera failed", cause=item)
        return
    frames = item.frames
    recorder.write(frames, item.pictures)
    tally.began = min(tally.began, *frames.times[:1], frames.until)
    tally.until = frames.until
    tally.frames += item.read
    tally.pictures += len(item.pictures)
    tally.in_view = int((frames.times == frames.until).sum())
