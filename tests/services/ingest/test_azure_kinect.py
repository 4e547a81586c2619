import ctypes
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from gatewatch.errors import GatewatchError
from gatewatch.settings.source import AzureKinectSettings
from gatewatch.skeleton import Joint
from gatewatch_services.ingest.sources import open_source


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    library, source = tmp_path_factory.mktemp("k4a") / "libk4a.so", Path(__file__).with_name("fake_k4a.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


class Sdk:
    def __init__(self, path):
        self.path, self.library = path, ctypes.CDLL(path)

    def __getitem__(self, name):
        return ctypes.c_int.in_dll(self.library, name).value

    def __setitem__(self, name, value):
        ctypes.c_int.in_dll(self.library, name).value = value

    def open(self, kind="azure_kinect", **settings):
        libraries = {"sensor_library": self.path, "tracker_library": self.path}
        return closing(open_source(AzureKinectSettings(kind=kind, **libraries | settings)))


@pytest.fixture
def sdk(built, tmp_path):
    """A copy of the library, so that it starts afresh; every handle must have been released by the end."""
    sdk = Sdk(shutil.copy(built, tmp_path / "libk4a.so"))
    yield sdk
    assert sdk["held"] == 0


@pytest.mark.parametrize("kind", ["azure_kinect", "orbbec_femto"])
def test_bodies_come_in_metres_with_their_ids_and_the_devices_time(sdk, kind):
    with sdk.open(kind) as captures:
        nobody, somebody = next(captures), next(captures)
    assert (nobody.time, nobody.bodies, nobody.joints.shape) == (5000, [], (0, 32, 3))
    assert (somebody.time, somebody.bodies) == (5000.033333, ["7"])
    np.testing.assert_allclose(somebody.joints[0, Joint.HEAD], (0.26, -0.3, 3), rtol=1e-6)
    assert np.isnan(somebody.joints[0, Joint.LEFT_ANKLE]).all()
    assert (sdk["depth_mode"], sdk["colour"], sdk["processor"]) == (2, 0, 0)


def test_infrared_comes_with_the_pixels_of_the_seen_joints(sdk):
    with sdk.open(wide=True, processor="cuda") as captures:
        next(captures)
        image, pixels = next(captures).infrared()
        assert (image.shape, image.dtype, image[5, 600]) == ((576, 640), np.uint16, 600)
    np.testing.assert_allclose(pixels[0][Joint.PELVIS], (320, 238))
    assert np.isnan(pixels[0][Joint.LEFT_ANKLE]).all()
    assert (sdk["depth_mode"], sdk["processor"]) == (3, 2)


def test_a_camera_is_found_by_its_serial_number_past_one_in_use(sdk):
    sdk["installed"], sdk["busy"] = 3, 0
    with sdk.open(serial="000123456782") as captures:
        assert next(captures).time == 5000


@pytest.mark.parametrize(
    ("state", "settings", "message"),
    [
        ({"installed": 0}, {}, "no camera is connected"),
        ({"installed": 2}, {}, "`serial`; connected: 000123456780, 000123456781"),
        ({"busy": 0}, {}, "in use or not permitted"),
        ({}, {"serial": "9"}, "cannot open the camera; connected: 000123456780"),
        ({"tracker_fails": 1}, {}, "did not start with processor: gpu"),
        ({"captures_left": 3}, {}, "unplugged"),
        ({}, {"tracker_library": "absent.so"}, "install it, or set tracker_library"),
    ],
)
def test_a_failure_is_explained_and_releases_the_camera(sdk, state, settings, message):
    for name, value in state.items():
        sdk[name] = value
    with pytest.raises(GatewatchError, match=message), sdk.open(**settings) as captures:
        list(captures)
