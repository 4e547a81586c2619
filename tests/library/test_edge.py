import cv2
import numpy as np
import pytest

from gatewatch.edge import MARGIN, InfraredEncoder
from gatewatch.settings.source import InfraredSettings
from gatewatch.site import Gate

GATE = Gate(id="gate-1", camera="cam-1", centre=(5, 2), entry=(1, 0))
PIXELS = {"a": np.array([[100, 100], [140, 220], [np.nan, np.nan], [-50, 900]])}


def encoder(**settings):
    return InfraredEncoder([GATE], InfraredSettings(**settings))


def standing_at(*places):
    return np.array([[[x, y, 1.0]] * 15 for x, y in places])


def decoded(picture):
    return cv2.imdecode(np.frombuffer(picture.image, np.uint8), cv2.IMREAD_UNCHANGED)


def test_only_people_near_a_lane_are_pictured():
    people = standing_at((5, 2), (3, 2.3), (5, 4), (9, 2), (np.nan, np.nan))
    assert encoder().subjects(0, people) == [0, 1]


@pytest.mark.parametrize(("rate", "expected"), [(10, 100), (30, 300), (0, 0)])
def test_pictures_come_at_the_set_rate(rate, expected):
    edge = encoder(rate=rate)
    assert sum(bool(edge.subjects(n / 30, standing_at((5, 2)))) for n in range(300)) == expected


def test_the_crop_surrounds_the_joints_that_are_in_view():
    picture = encoder().encode(1.5, np.full((576, 640), 250, np.uint16), PIXELS)
    assert picture.bodies == {"a": (100, 100, 141, 221)}
    assert picture.box == (100 - MARGIN, 100 - MARGIN, 141 + MARGIN, 221 + MARGIN)
    assert decoded(picture).shape == (121 + 2 * MARGIN, 41 + 2 * MARGIN)


def test_a_reflection_does_not_darken_the_rest():
    image = np.full((576, 640), 250, np.uint16)
    image[100:110, 100:110] = 65_535
    grey = decoded(encoder().encode(0, image, PIXELS))
    assert np.median(grey) == pytest.approx(128, abs=2)
    assert grey.max() == 255


def test_a_large_crop_is_scaled_down():
    picture = encoder().encode(0, np.zeros((576, 640), np.uint8), {"a": np.array([[0, 0], [639, 300]])})
    assert picture.box == (0, 0, 640, 301 + MARGIN)
    assert decoded(picture).shape == (130, 256)


def test_nobody_in_view_gives_no_picture():
    assert encoder().encode(0, np.zeros((576, 640), np.uint16), {"a": np.array([[700.0, 10]])}) is None
