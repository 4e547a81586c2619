"""What the site file asks of each camera."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from gatewatch.settings.source import NetworkSettings, RecordingSettings, SourceSettings
from gatewatch.site import Camera, Gate, Site


@dataclass(frozen=True, slots=True)
class Plan:
    """All that decides what a camera publishes. When it changes, the camera is started afresh."""

    camera: Camera
    source: SourceSettings
    gates: tuple[Gate, ...] | None
    """None before the camera is calibrated."""
    pack: float


def plans(site: Site, folder: Path, only: Collection[str] = ()) -> dict[str, Plan]:
    """A plan for each chosen camera that has a source."""
    return {
        camera.id: Plan(camera, _located(camera.source, folder), site.gates_of(camera.id), site.ingest.pack)
        for camera in site.cameras
        if camera.source and (not only or camera.id in only)
    }


def _located(source: SourceSettings, folder: Path) -> SourceSettings:
    if isinstance(source, RecordingSettings | NetworkSettings):
        files = {key: folder / value.expanduser() for key, value in source if isinstance(value, Path)}
        return source.model_copy(update=files)
    return source
