"""Azure Kinect, and Orbbec Femto through Orbbec's build of the same library. Not yet run on hardware.

This calls pykinect_azure's thin bindings, not its classes: those end the process on any error, and release
a capture twice after a failed read.
"""

import ctypes
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

from gatewatch.errors import GatewatchError
from gatewatch.readers.trackers import AZURE_KINECT
from gatewatch.settings.source import AzureKinectSettings
from gatewatch.skeleton import Floats
from gatewatch_services.ingest.sources import Capture, InfraredCapture

try:
    from pykinect_azure.k4a import Configuration
    from pykinect_azure.k4a import _k4a as k4a
    from pykinect_azure.k4abt import _k4abt as k4abt
    from pykinect_azure.utils import get_k4a_module_path, get_k4abt_module_path
except ImportError as error:
    raise GatewatchError(
        f"this camera needs pykinect_azure: pip install --no-deps pykinect_azure ({error})"
    ) from error

WAIT_MS = 3000
FOREVER = -1

_PROCESSORS = {
    "gpu": k4abt.K4ABT_TRACKER_PROCESSING_MODE_GPU,
    "cuda": k4abt.K4ABT_TRACKER_PROCESSING_MODE_GPU_CUDA,
    "tensorrt": k4abt.K4ABT_TRACKER_PROCESSING_MODE_GPU_TENSORRT,
    "directml": k4abt.K4ABT_TRACKER_PROCESSING_MODE_GPU_DIRECTML,
    "cpu": k4abt.K4ABT_TRACKER_PROCESSING_MODE_CPU,
}
_JOINT = np.dtype([("position", "f4", 3), ("orientation", "f4", 4), ("confidence", "i4")])


def captures(settings: AzureKinectSettings) -> Iterator[Capture]:
    # Loaded first, the sensor library is the one that the tracker's library then binds to.
    k4a.k4a_dll = _load(str(settings.sensor_library or get_k4a_module_path()), "sensor_library")
    k4abt.k4abt_dll = _load(str(settings.tracker_library or get_k4abt_module_path()), "tracker_library")
    configuration = Configuration()
    configuration.color_resolution = k4a.K4A_COLOR_RESOLUTION_OFF
    mode = k4a.K4A_DEPTH_MODE_WFOV_2X2BINNED if settings.wide else k4a.K4A_DEPTH_MODE_NFOV_UNBINNED
    configuration.depth_mode = mode
    with ExitStack() as opened:
        device, lens, tracker = _open(settings.serial), k4a.k4a_calibration_t(), k4abt.k4abt_tracker_t()
        opened.callback(k4a.k4a_device_close, device)
        read = k4a.k4a_device_get_calibration(device, mode, configuration.color_resolution, lens)
        _require(read, "cannot read the camera's calibration")
        options = k4abt.k4abt_tracker_configuration_t(processing_mode=_PROCESSORS[settings.processor])
        created = k4abt.k4abt_tracker_create(lens, options, tracker)
        _require(created, f"the body tracker did not start with processor: {settings.processor}")
        opened.callback(k4abt.k4abt_tracker_destroy, tracker)
        opened.callback(k4abt.k4abt_tracker_shutdown, tracker)
        started = k4a.k4a_device_start_cameras(device, configuration.handle())
        _require(started, "the depth camera did not start; check its power and its USB 3 port")
        opened.callback(k4a.k4a_device_stop_cameras, device)
        while True:
            with ExitStack() as held:
                yield _track(device, tracker, lens, held)


def _track(device: Any, tracker: Any, lens: Any, held: ExitStack) -> Capture:
    """One capture at a time, so that a slow tracker skips frames rather than falls behind."""
    capture, frame = k4a.k4a_capture_t(), k4abt.k4abt_frame_t()
    _require(k4a.k4a_device_get_capture(device, capture, WAIT_MS), "the camera stopped; is it unplugged?")
    held.callback(k4a.k4a_capture_release, capture)
    # The first inference can take minutes. Ingest's own timeouts end a tracker that hangs.
    _require(k4abt.k4abt_tracker_enqueue_capture(tracker, capture, FOREVER), "the tracker refused a capture")
    _require(k4abt.k4abt_tracker_pop_result(tracker, frame, FOREVER), "the body tracker failed")
    held.callback(k4abt.k4abt_frame_release, frame)
    count = k4abt.k4abt_frame_get_num_bodies(frame)
    joints = np.zeros((count, k4abt.K4ABT_JOINT_COUNT), _JOINT)
    for index in range(count):
        skeleton = k4abt.k4abt_skeleton_t.from_buffer(joints[index])
        _require(k4abt.k4abt_frame_get_body_skeleton(frame, index, skeleton), "cannot read a skeleton")
    metres = AZURE_KINECT.map.joints(joints["position"], joints["confidence"], scale=0.001)
    return Capture(
        k4abt.k4abt_frame_get_device_timestamp_usec(frame) / 1e6,
        [str(k4abt.k4abt_frame_get_body_id(frame, index)) for index in range(count)],
        metres,
        AZURE_KINECT.map.joint_names,
        partial(_infrared, capture, lens, metres, held),
    )


def _infrared(capture: Any, lens: Any, joints: Floats, held: ExitStack) -> InfraredCapture | None:
    if not (image := k4a.k4a_capture_get_ir_image(capture)):
        return None
    held.callback(k4a.k4a_image_release, image)
    shape = (k4a.k4a_image_get_height_pixels(image), k4a.k4a_image_get_stride_bytes(image))
    readings = np.ctypeslib.as_array(k4a.k4a_image_get_buffer(image), shape).view("<u2")
    pixels = [np.array([_pixel(lens, joint) for joint in body]) for body in (joints * 1000).tolist()]
    return InfraredCapture(readings[:, : k4a.k4a_image_get_width_pixels(image)], pixels)


def _pixel(lens: Any, millimetres: list[float]) -> tuple[float, float]:
    depth, pixel, valid = k4a.K4A_CALIBRATION_TYPE_DEPTH, k4a.k4a_float2_t(), ctypes.c_int(0)
    if millimetres[2] > 0:
        k4a.k4a_calibration_3d_to_2d(lens, k4a.k4a_float3_t(millimetres), depth, depth, pixel, valid)
    return (pixel.xy.x, pixel.xy.y) if valid.value else (np.nan, np.nan)


def _open(serial: str | None) -> Any:
    """By serial number, since the cameras' order changes when they are plugged in again."""
    count, others = k4a.k4a_device_get_installed_count(), []
    for index in range(count):
        device = k4a.k4a_device_t()
        if k4a.k4a_device_open(index, device) != k4a.K4A_RESULT_SUCCEEDED:
            others.append("one that is in use or not permitted")
            continue
        number = ctypes.create_string_buffer(64)
        k4a.k4a_device_get_serialnum(device, number, ctypes.c_size_t(len(number)))
        if number.value.decode() == serial or (serial is None and count == 1):
            return device
        others.append(number.value.decode())
        k4a.k4a_device_close(device)
    if not count:
        raise GatewatchError("no camera is connected")
    problem = "say which camera with `serial`" if serial is None and count > 1 else "cannot open the camera"
    raise GatewatchError(f"{problem}; connected: {', '.join(others)}")


def _load(path: str, setting: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(path)
    except OSError as error:
        raise GatewatchError(
            f"cannot load the camera's SDK ({error}); install it, or set {setting}"
        ) from None


def _require(result: int, problem: str) -> None:
    if result != k4a.K4A_RESULT_SUCCEEDED:
        raise GatewatchError(problem)
