"""Stereolabs ZED, through pyzed 4 or later. It has no infrared. Not yet run on hardware."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gatewatch.errors import GatewatchError
from gatewatch.readers.trackers import TRACKERS
from gatewatch.settings.source import ZedSettings
from gatewatch_services.ingest.sources import Capture

try:
    from pyzed import sl
except ImportError as error:
    raise GatewatchError(f"this camera needs pyzed, which the ZED SDK installs ({error})") from error

MIN_CONFIDENCE = 40


def captures(settings: ZedSettings) -> Iterator[Capture]:
    order = TRACKERS[f"zed-{settings.joints}"].map
    camera, bodies, filters = sl.Camera(), sl.Bodies(), sl.BodyTrackingRuntimeParameters()
    filters.detection_confidence_threshold = MIN_CONFIDENCE
    grabbing = sl.RuntimeParameters()
    grabbing.measure3D_reference_frame = sl.REFERENCE_FRAME.CAMERA
    try:
        _start(camera, settings)
        while True:
            _require(camera.grab(grabbing), "the camera stopped")
            _require(camera.retrieve_bodies(bodies, filters), "body tracking failed")
            if not bodies.is_new:
                continue
            # The others are the SDK's guesses at where a lost person has got to.
            seen = [body for body in bodies.body_list if body.tracking_state == sl.OBJECT_TRACKING_STATE.OK]
            positions = np.reshape([body.keypoint for body in seen], (len(seen), settings.joints, 3))
            time = bodies.timestamp.get_nanoseconds() / 1e9
            yield Capture(time, [str(body.id) for body in seen], order.joints(positions), order.joint_names)
    finally:
        camera.close()


def _start(camera: Any, settings: ZedSettings) -> None:
    if settings.serial is None and len(connected := sl.Camera.get_device_list()) > 1:
        serials = ", ".join(str(device.serial_number) for device in connected)
        raise GatewatchError(f"say which camera with `serial`; connected: {serials}")
    opening = sl.InitParameters()
    opening.camera_fps = 30
    opening.coordinate_units = sl.UNIT.METER
    opening.coordinate_system = sl.COORDINATE_SYSTEM.IMAGE
    if settings.serial:
        opening.set_from_serial_number(settings.serial)
    _require(camera.open(opening), "cannot open the camera")

    placing = sl.PositionalTrackingParameters()
    placing.set_as_static = True
    _require(camera.enable_positional_tracking(placing), "positional tracking did not start")

    tracking = sl.BodyTrackingParameters()
    tracking.enable_tracking = tracking.enable_body_fitting = True
    tracking.body_format = sl.BODY_FORMAT[f"BODY_{settings.joints}"]
    tracking.detection_model = sl.BODY_TRACKING_MODEL[f"HUMAN_BODY_{settings.accuracy.upper()}"]
    _require(camera.enable_body_tracking(tracking), "body tracking did not start")


def _require(code: Any, problem: str) -> None:
    # Codes below SUCCESS are warnings, such as a corrupted frame.
    if code.value > sl.ERROR_CODE.SUCCESS.value:
        raise GatewatchError(f"{problem}: {code.name}")
