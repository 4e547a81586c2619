import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewatch.encoders.infrared_crop import InfraredCrop
from gatewatch.errors import GatewatchError
from gatewatch.infrared import InfraredClip, InfraredFrame


def frame(image, box):
    return InfraredFrame(0.0, cv2.imencode(".png", image)[1].tobytes(), box, {})


@given(available=st.integers(1, 300), wanted=st.integers(1, 30), seed=st.none() | st.integers(0, 99))
def test_one_frame_is_taken_from_each_window(available, wanted, seed):
    rng = None if seed is None else np.random.default_rng(seed)
    edges = np.arange(wanted + 1) * available / wanted

    picked = InfraredCrop(frames=wanted).sample(available, rng)

    assert np.all((picked >= np.floor(edges[:-1])) & (picked < edges[1:]))


def test_sampling_is_fixed_when_serving_and_random_in_training():
    crop, rng = InfraredCrop(frames=4), np.random.default_rng(0)
    assert crop.sample(40).tolist() == [5, 15, 25, 35]
    assert crop.sample(40, rng).tolist() != crop.sample(40, rng).tolist()


@pytest.mark.parametrize("scale", [1, 2], ids=["full size", "shrunk at the edge"])
def test_the_crop_is_the_box_and_its_margin_padded_with_zeros(scale):
    sensor = np.full((100, 200), 50, np.uint8)
    sensor[40:80, 10:50] = 200
    video = InfraredClip((frame(sensor[::scale, ::scale], (0, 0, 200, 100)),), box=(10, 40, 50, 80))
    expected = np.pad(sensor[20:100, 0:70], ((0, 0), (10, 0)))

    cropped = InfraredCrop(frames=3, size=40).encode(video)

    np.testing.assert_array_equal(cropped, [expected[::2, ::2]] * 3)
    whole = InfraredCrop(frames=1, size=20, crop=False).encode(video)
    np.testing.assert_array_equal(whole[0], sensor[::5, ::10])


def test_a_frame_outside_the_box_is_black():
    video = InfraredClip((frame(np.full((9, 9), 99, np.uint8), (300, 300, 309, 309)),), box=(0, 0, 40, 40))
    assert not InfraredCrop().encode(video).any()


@pytest.mark.parametrize("image", [b"", b"no picture"])
def test_a_damaged_frame_is_named(image):
    video = InfraredClip((InfraredFrame(1.5, image, (0, 0, 9, 9), {}),), (0, 0, 9, 9))
    with pytest.raises(GatewatchError, match=r"1\.50 s is damaged"):
        InfraredCrop().encode(video)
