"""Live cameras. A source is a generator of Captures: it opens its camera, and closes it in `finally`.

It reports a failure by raising. Ingest then starts it afresh, in a process of its own.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import NamedTuple

from gatewatch.edge import Image
from gatewatch.errors import GatewatchError
from gatewatch.settings.source import AzureKinectSettings, DeviceSettings, ZedSettings
from gatewatch.skeleton import CORE_JOINTS, Floats

PLUGIN_GROUP = "gatewatch.sources"


class InfraredCapture(NamedTuple):
    image: Image
    pixels: Sequence[Floats]
    """For each body, `[joints, 2]`: where its joints fall in the image, as x, y."""


@dataclass(frozen=True, slots=True)
class Capture:
    """One frame. Yield those with nobody in them too: they show that the camera works."""

    time: float
    """Seconds on the device's own clock, from any origin."""
    bodies: Sequence[str]
    joints: Floats
    """`[bodies, joints, 3]`, metres in the camera's axes, NaN where unseen."""
    joint_names: tuple[str, ...] = CORE_JOINTS
    """The core joints, then any others."""
    infrared: Callable[[], InfraredCapture | None] | None = None
    """Called only if a picture is wanted, and before the next capture is asked for."""


def open_source(settings: DeviceSettings) -> Iterator[Capture]:
    if isinstance(settings, AzureKinectSettings):
        from gatewatch_services.ingest.sources import azure_kinect

        return azure_kinect.captures(settings)
    if isinstance(settings, ZedSettings):
        from gatewatch_services.ingest.sources import zed

        return zed.captures(settings)
    plugins = entry_points(group=PLUGIN_GROUP)
    if settings.name not in plugins.names:
        installed = ", ".join(sorted(plugins.names)) or "none"
        raise GatewatchError(f"no plug-in named {settings.name!r} is installed; there are: {installed}")
    plugin: Callable[..., Iterator[Capture]] = plugins[settings.name].load()
    return plugin(**settings.options)
