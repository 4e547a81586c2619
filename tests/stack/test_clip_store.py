"""One contract for the clip store in Redis and in memory, and what only Redis has."""

import numpy as np
import pytest

from gatewatch.clips import Clip
from gatewatch.errors import GatewatchError
from gatewatch.events import Measures, Passage
from gatewatch.infrared import InfraredFrame
from gatewatch.messages import InfraredMessage
from gatewatch.settings.stream import StreamSettings
from gatewatch_services.clip_store import MemoryClipStore
from gatewatch_services.clip_store.redis import RedisClipStore
from infra.local.servers import Redis, free_port


@pytest.fixture(params=["memory", "redis"])
def store(request, redis_server):
    settings = StreamSettings(prefix=request.node.originalname, redis={"port": redis_server.port})
    return MemoryClipStore() if request.param == "memory" else RedisClipStore(settings)


def picture(time, body="a", camera="cam-1"):
    frame = InfraredFrame(time, b"jpeg", (0, 0, 9, 9), {body: (1, 1, 8, 8)})
    return InfraredMessage("riverside", camera, "run", 0, (frame,))


def test_a_clip_gets_the_infrared_of_its_own_time_camera_and_people(store):
    passage = Passage("id", 10.0, "cam-1", "gate-1", "in", ("a",), Measures())
    clip = Clip(np.zeros((32, 15, 3), np.float32))
    assert store.with_infrared("riverside", passage, clip).infrared is None
    store.add_infrared(map(picture, (10.2, 8.0, 9.0, 10.2, 11.0)))
    store.add_infrared([picture(9.5, body="b"), picture(9.6, camera="cam-2")])
    frames = store.with_infrared("riverside", passage, clip).infrared.frames
    assert frames == (*picture(9.0).frames, *picture(10.2).frames)


def test_tracks_are_kept_until_forgotten(store):
    assert store.save_tracks("name", {b"cam-1": b"state"})
    assert store.load_tracks("name") == {b"cam-1": b"state"}
    store.forget_tracks(["name"])
    assert store.load_tracks("name") == {}


def test_redis_takes_a_password_over_tls_and_refuses_a_wrong_one(tmp_path, secure):
    port = free_port()
    options = ["--requirepass", secure.password, "--tls-port", str(port), "--tls-auth-clients", "no"]
    options += ["--tls-cert-file", str(secure.certificate), "--tls-key-file", str(secure.certificate)]

    def connect(password):
        tls = {"enabled": True, "authority": secure.certificate}
        return RedisClipStore(StreamSettings(redis={"port": port, "password": password, "tls": tls}))

    with Redis(tmp_path, options=options):
        store = connect(secure.password)
        assert store.save_tracks("name", {b"cam-1": b"state"})
        with pytest.raises(GatewatchError, match="refused the login"):
            connect("not-the-password")
    assert store.load_tracks("name") == {}
