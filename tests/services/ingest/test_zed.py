import sys
from types import SimpleNamespace

import numpy as np
import pytest

from gatewatch.errors import GatewatchError
from gatewatch.settings.source import ZedSettings
from gatewatch.skeleton import Joint
from gatewatch_services.ingest.sources import open_source
from tests.services.ingest import fake_pyzed


@pytest.fixture(autouse=True)
def sdk(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyzed", SimpleNamespace(sl=fake_pyzed))
    yield
    assert not fake_pyzed.Camera.opened


@pytest.mark.parametrize(("joints", "left_shoulder"), [(18, 5), (34, 5), (38, 12)])
def test_only_new_and_tracked_bodies_come_through(joints, left_shoulder):
    captures = open_source(ZedSettings(kind="zed", joints=joints))
    nobody, somebody = next(captures), next(captures)
    assert (nobody.bodies, somebody.bodies) == ([], ["9"])
    assert somebody.time - nobody.time == pytest.approx(0.2, abs=1e-6)
    np.testing.assert_allclose(somebody.joints[0, Joint.LEFT_SHOULDER], (left_shoulder / 100, 0.2, 3))
    assert np.isnan(somebody.joints).any(axis=2).sum() == 1
    with pytest.raises(GatewatchError, match="the camera stopped: CAMERA_NOT_DETECTED"):
        next(captures)


@pytest.mark.parametrize(
    ("connected", "serial", "message"),
    [([], None, "cannot open"), ([41], 42, "cannot open"), ([41, 42], None, "`serial`; connected: 41, 42")],
)
def test_a_camera_that_cannot_be_chosen_is_explained(monkeypatch, connected, serial, message):
    monkeypatch.setattr(fake_pyzed.Camera, "serials", connected)
    with pytest.raises(GatewatchError, match=message):
        next(open_source(ZedSettings(kind="zed", serial=serial)))
