"""As much of pyzed.sl as the ZED source uses. Like the real classes, these take no unknown attribute."""

from dataclasses import dataclass, field
from enum import Enum
from types import SimpleNamespace
from typing import ClassVar

import numpy as np

ERROR_CODE = Enum(
    "ERROR_CODE",
    {"CORRUPTED_FRAME": -2, "SUCCESS": 0, "CAMERA_NOT_DETECTED": 4, "INVALID_FUNCTION_CALL": 23},
)
UNIT = Enum("UNIT", "MILLIMETER CENTIMETER METER")
COORDINATE_SYSTEM = Enum("COORDINATE_SYSTEM", "IMAGE LEFT_HANDED_Y_UP RIGHT_HANDED_Y_UP")
REFERENCE_FRAME = Enum("REFERENCE_FRAME", "WORLD CAMERA")
BODY_FORMAT = Enum("BODY_FORMAT", "BODY_18 BODY_34 BODY_38")
BODY_TRACKING_MODEL = Enum("BODY_TRACKING_MODEL", "HUMAN_BODY_FAST HUMAN_BODY_ACCURATE HUMAN_BODY_MEDIUM")
OBJECT_TRACKING_STATE = Enum("OBJECT_TRACKING_STATE", "OFF OK SEARCHING TERMINATE")


@dataclass(slots=True)
class InitParameters:
    camera_fps: int = 0
    coordinate_units: UNIT = UNIT.MILLIMETER
    coordinate_system: COORDINATE_SYSTEM = COORDINATE_SYSTEM.IMAGE
    _serial: int | None = None

    def set_from_serial_number(self, serial):
        self._serial = serial


@dataclass(slots=True)
class RuntimeParameters:
    measure3D_reference_frame: REFERENCE_FRAME = REFERENCE_FRAME.CAMERA  # noqa: N815


@dataclass(slots=True)
class PositionalTrackingParameters:
    set_as_static: bool = False


@dataclass(slots=True)
class BodyTrackingParameters:
    enable_tracking: bool = True
    enable_body_fitting: bool = False
    body_format: BODY_FORMAT = BODY_FORMAT.BODY_18
    detection_model: BODY_TRACKING_MODEL = BODY_TRACKING_MODEL.HUMAN_BODY_ACCURATE


@dataclass(slots=True)
class BodyTrackingRuntimeParameters:
    detection_confidence_threshold: float = 20


@dataclass(slots=True)
class Bodies:
    is_new: bool = False
    timestamp: object = None
    body_list: list = field(default_factory=list)


class Camera:
    """Gives a frame with nobody, a stale result, a corrupted frame with two bodies, and is then unplugged."""

    serials: ClassVar = [41]
    opened: ClassVar = []

    @classmethod
    def get_device_list(cls):
        return [SimpleNamespace(serial_number=serial) for serial in cls.serials]

    def open(self, parameters):
        if not self.serials or parameters._serial not in (None, *self.serials):
            return ERROR_CODE.CAMERA_NOT_DETECTED
        self._scale = 1 if parameters.coordinate_units is UNIT.METER else 1000
        self._placed, self._grabs = False, 0
        self.opened.append(self)
        return ERROR_CODE.SUCCESS

    def close(self):
        if self in self.opened:
            self.opened.remove(self)

    def enable_positional_tracking(self, parameters):
        self._placed = True
        return ERROR_CODE.SUCCESS

    def enable_body_tracking(self, parameters):
        self._joints = int(parameters.body_format.name.removeprefix("BODY_"))
        unfitted = self._joints == 34 and not parameters.enable_body_fitting
        return ERROR_CODE.INVALID_FUNCTION_CALL if unfitted or not self._placed else ERROR_CODE.SUCCESS

    def grab(self, parameters):
        self._grabs += 1
        return {3: ERROR_CODE.CORRUPTED_FRAME, 4: ERROR_CODE.CAMERA_NOT_DETECTED}.get(
            self._grabs, ERROR_CODE.SUCCESS
        )

    def retrieve_bodies(self, bodies, parameters):
        keypoint = (
            np.array([(number / 100, 0.2, 3) for number in range(self._joints)], np.float32) * self._scale
        )
        keypoint[16] = np.nan
        nanoseconds = 1_800_000_000 * 10**9 + self._grabs * 10**8
        bodies.is_new = self._grabs != 2
        bodies.timestamp = SimpleNamespace(get_nanoseconds=lambda: nanoseconds)
        states = {4: OBJECT_TRACKING_STATE.SEARCHING, 9: OBJECT_TRACKING_STATE.OK} if self._grabs == 3 else {}
        bodies.body_list = [
            SimpleNamespace(id=body, tracking_state=state, keypoint=keypoint)
            for body, state in states.items()
        ]
        return ERROR_CODE.SUCCESS
