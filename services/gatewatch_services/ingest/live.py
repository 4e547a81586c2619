"""Starts and stops live cameras of every kind, for `ingest` and for `record`."""

from collections.abc import Iterable

from gatewatch.settings.source import DeviceSettings, IngestSettings, NetworkSettings
from gatewatch_services.ingest.device import Device
from gatewatch_services.ingest.listener import Listener
from gatewatch_services.ingest.packer import Sink
from gatewatch_services.ingest.plans import Plan


class LiveCameras:
    def __init__(self, settings: IngestSettings) -> None:
        self._settings = settings
        self._devices: dict[str, Device] = {}
        self._listener: Listener | None = None

    def add(self, plan: Plan, source: DeviceSettings | NetworkSettings, sink: Sink) -> None:
        if isinstance(source, NetworkSettings):
            self._listener = self._listener or Listener(self._settings)
            self._listener.add(plan, source, sink)
        else:
            self._devices[plan.camera.id] = Device(plan, source, sink)

    def remove(self, camera_id: str) -> None:
        self._close_devices([camera_id])
        if self._listener:
            self._listener.remove(camera_id)

    def close(self) -> None:
        self._close_devices(list(self._devices))
        if self._listener:
            self._listener.close()

    def _close_devices(self, camera_ids: Iterable[str]) -> None:
        devices = [self._devices.pop(camera) for camera in camera_ids if camera in self._devices]
        for device in devices:
            device.stop()
        for device in devices:
            device.wait()
