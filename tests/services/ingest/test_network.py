import base64
import contextlib
import json
import ssl
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from gatewatch.errors import GatewatchError
from gatewatch.skeleton import Joint
from gatewatch_services.ingest import listener
from gatewatch_services.ingest.sources.network_frames import parse_frame
from infra.local.servers import free_port
from tests.services.ingest.rig import SCENARIO, play, serving, write_site
from tests.support import eventually

BODY = {"id": 7, "joints": [[0, 0, 3.5]] * 15}
SOURCES = {
    "cam-1": {"kind": "network", "token_file": "tokens/1", "clock": "sender"},
    "north gate": {"kind": "network", "token_file": "tokens/2"},
}


def frame(time=1.0, body=BODY, **fields):
    return json.dumps({"time": time, "bodies": [body], **fields})


def encoded(image, suffix=".png"):
    return base64.b64encode(cv2.imencode(suffix, image)[1]).decode()


@contextlib.contextmanager
def listening(folder, scheme="ws", **settings):
    port = free_port()

    def dial(camera="cam-1", token="1", **options):
        headers = (
            {"Authorization": f"Bearer {(folder / 'tokens' / token).read_text().strip()}"} if token else {}
        )
        url = f"{scheme}://127.0.0.1:{port}/cameras/{camera}"
        return connect(url, additional_headers=headers, proxy=None, open_timeout=60, **options)

    with serving(write_site(folder, SOURCES, port=port, **settings)) as bus:
        yield SimpleNamespace(bus=bus, dial=dial)


@pytest.fixture
def ingest(tmp_path):
    with listening(tmp_path) as ingest:
        yield ingest


def closing_reason(socket, *messages):
    with pytest.raises(ConnectionClosed) as closed:
        for message in messages:
            socket.send(message)
        socket.recv(60)
    return closed.value.rcvd.reason


def test_frames_reach_the_bus_in_the_station_frame_with_their_infrared(ingest, tmp_path):
    body = BODY | {"pixels": [[300, 200], None, [340, 400]]}
    with ingest.dial() as socket:
        socket.send(frame(1, body, infrared=encoded(np.full((576, 640), 250, np.uint16))))
        socket.send(frame(1.03))
    eventually(lambda: len(ingest.bus.skeletons()) == 2 and ingest.bus.pictures())
    frames, [picture] = ingest.bus.frames(), ingest.bus.pictures()
    assert (frames.times.tolist(), frames.bodies) == ([1, 1.03], ["7", "7"])
    expected = np.array(SCENARIO.site().cameras[0].to_station) @ (0, 0, 3.5, 1)
    np.testing.assert_allclose(frames.joints[0, 0], expected, atol=1e-5)
    assert picture.bodies == {"7": (300, 200, 341, 401)}
    assert cv2.imdecode(np.frombuffer(picture.image, np.uint8), 0).mean() == pytest.approx(128, abs=2)
    assert (tmp_path / "tokens/1").stat().st_mode & 0o077 == 0


def test_by_default_the_senders_clock_is_put_on_the_hosts(ingest):
    began = time.time()
    with ingest.dial("north%20gate", "2") as socket:
        socket.send(frame(1))
    [message] = eventually(lambda: ingest.bus.skeletons("north gate"))
    assert began <= message.frames.until <= time.time()


@pytest.mark.parametrize(("camera", "token"), [("cam-1", None), ("cam-1", "2"), ("cam-9", "1")])
def test_only_a_cameras_own_token_is_let_in(ingest, camera, token):
    with pytest.raises(InvalidStatus, match="401"), ingest.dial(camera, token):
        pass


def test_a_bad_frame_closes_its_own_connection_with_the_cause(ingest):
    with ingest.dial("north%20gate", "2") as other:
        for message, cause in [
            (frame(body=BODY | {"joints": [[0, 0, 3500]] * 15}), "not millimetres"),
            (frame(time.time() + 3600), "ahead of this host's clock"),
            (frame(**{"é" * 300: 1}), "éé"),
            (" " * (listener.MAX_MESSAGE_BYTES + 1), "exceeds limit"),
        ]:
            with ingest.dial() as socket:
                assert cause in closing_reason(socket, message)
        other.send(frame())
        eventually(lambda: ingest.bus.skeletons("north gate"))
    assert not ingest.bus.skeletons()


def test_a_flood_is_cut_off(ingest, monkeypatch):
    monkeypatch.setattr(listener, "MAX_RATE", 0.01)
    monkeypatch.setattr(listener, "MAX_BURST", 5)
    with ingest.dial() as socket:
        assert "frames a second" in closing_reason(socket, *map(frame, range(8)))


def test_a_new_connection_takes_over_from_the_old(ingest):
    with ingest.dial() as old:
        old.send(frame(1))
        eventually(ingest.bus.skeletons)
        with ingest.dial() as new:
            assert "took over" in closing_reason(old)
            new.send(frame(1))
            new.send(frame(2))
            eventually(lambda: ingest.bus.frames().times.tolist() == [1, 2])


def test_with_a_certificate_it_speaks_tls(tmp_path, certificate):
    # Apart from its key, so that the `key` setting is needed.
    public = tmp_path / "public.pem"
    public.write_text("".join(certificate.read_text().partition("-----BEGIN CERTIFICATE")[1:]))
    with (
        listening(tmp_path, "wss", certificate=str(public), key=str(certificate)) as ingest,
        ingest.dial(ssl=ssl.create_default_context(cafile=certificate)) as socket,
    ):
        socket.send(frame())
        eventually(ingest.bus.skeletons)


def test_beyond_loopback_it_insists_on_tls(tmp_path):
    with pytest.raises(GatewatchError, match=r"unencrypted: set ingest\.certificate"):
        play(write_site(tmp_path, SOURCES, host="0.0.0.0"))


def test_a_short_token_is_refused(tmp_path):
    (tmp_path / "token").write_text("\n")
    with pytest.raises(GatewatchError, match="at least 16 characters"):
        play(write_site(tmp_path, {"cam-1": {"kind": "network", "token_file": "token"}}, port=free_port()))


def test_a_trackers_own_joint_order_is_understood():
    joints = [[number / 100, 0, 3] for number in range(32)]
    joints[0], joints[3] = None, [float("nan")] * 3
    capture = parse_frame(frame(body={"id": 2**63 + 1, "joints": joints}, tracker="azure-kinect"))
    assert capture.bodies == [str(2**63 + 1)]
    assert capture.joints[0, Joint.HEAD, 0] == pytest.approx(0.26)
    assert np.isnan(capture.joints[0, [Joint.PELVIS, Joint.NECK]]).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "Invalid JSON"),
        ("[" * 100_000, "Invalid JSON"),
        ('{"time": NaN, "bodies": []}', "time: "),
        ('{"time": 1800000000000, "bodies": []}', "time: "),
        ('{"time": 1}', "bodies: Field required"),
        (frame(tracker="kinect"), "tracker: not one of core azure-kinect"),
        (frame(tracker="zed-18"), "15 joints, but tracker zed-18 has 18"),
        (frame(body=BODY | {"joints": [[0, 0]] * 15}), "bodies.0.joints.0.2"),
        (frame(infrared="AAAA"), "needs each body's pixels"),
    ],
    ids=lambda value: value[:30],
)
def test_a_malformed_frame_is_explained(text, message):
    with pytest.raises(GatewatchError, match=message):
        parse_frame(text)


@pytest.mark.parametrize(
    ("image", "message"),
    [("AAAA", "not a whole JPEG"), (encoded(np.zeros((1, 3000), np.uint8)), "2048 pixels")],
)
def test_a_bad_picture_is_explained(image, message):
    with pytest.raises(GatewatchError, match=message):
        parse_frame(frame(body=BODY | {"pixels": [[1, 1]]}, infrared=image)).infrared()


JSON = st.recursive(st.none() | st.floats() | st.integers() | st.text(max_size=5), st.lists, max_leaves=6)


@given(st.sampled_from(["time", "tracker", "infrared", "id", "joints", "pixels", "joint"]), JSON)
def test_any_value_anywhere_gives_a_capture_or_a_message(key, value):
    body = BODY | {"pixels": [[1, 1]]}
    if key == "joint":
        key, value = "joints", [[value, 0, 1]] * 15
    text = frame(body=body | {key: value}) if key in body else frame(body=body, **{key: value})
    with contextlib.suppress(GatewatchError):
        capture = parse_frame(text)
        assert capture.joints.shape == (1, 15, 3)
        assert not np.isinf(capture.joints).any()
