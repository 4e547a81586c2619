"""The windowing service on the in-memory bus and store."""

import json
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from gatewatch.errors import GatewatchError
from gatewatch.frames import Frames
from gatewatch.messages import CameraStatus, PassageMessage, SkeletonMessage, Topic, unpack_passages
from gatewatch.settings.stream import StreamSettings
from gatewatch_services.bus import MemoryBus
from gatewatch_services.clip_store import MemoryClipStore
from gatewatch_services.windowing import service
from gatewatch_services.windowing.service import Windowing, pool_name
from gatewatch_training.simulator import Scenario, simulate
from tests.library.walkers import SITE, recording, sightings, walker


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    for wait in ("POLL_SECONDS", "FLUSH_SECONDS", "RETRY_SECONDS"):
        monkeypatch.setattr(service, wait, 0)


@pytest.fixture(scope="module")
def rush():
    simulation = simulate(Scenario(seconds=40, passages_per_minute=60, fraud_share=0.3, faults=1))
    return simulation.frames.transformed(SITE.cameras[0].to_station)


def messages(frames, run="run", last=True):
    runs = list(frames.split(0.1, 0))
    return [
        SkeletonMessage(
            "riverside", "cam-1", run, number, piece, 1e9 + piece.until, last=last and piece is runs[-1]
        )
        for number, piece in enumerate(runs)
    ]


class Rig:
    def __init__(self, silence=600):
        self.bus, self.store = MemoryBus(), MemoryClipStore()
        self.site = SITE.model_copy(update={"stream": StreamSettings(camera_silence=silence)})
        self.start()

    def start(self):
        """As after a crash of the one before."""
        self.bus.close()
        self.windowing = Windowing(lambda: [self.site], self.bus, self.bus.producer(), self.store)

    def play(self, sent):
        for message in sent:
            self.bus.producer().publish(Topic.SKELETONS, message)
        while self.windowing.turn():
            pass

    def published(self, kind=PassageMessage):
        return [m for m in map(unpack_passages, self.bus.values(Topic.PASSAGES)) if isinstance(m, kind)]


def assert_same(published, expected):
    assert [message.passage for message in published] == [passage for passage, _ in expected]
    for message, (_, clip) in zip(published, expected, strict=True):
        np.testing.assert_array_equal(message.clip.person, clip.person)


@pytest.mark.parametrize("redis_survives", [True, False])
def test_a_successor_takes_over_in_mid_passage_and_repeats_nothing(rush, redis_survives):
    rig, sent, expected = Rig(), messages(rush), sightings(rush)
    for start in range(0, len(sent), 17):
        rig.play(sent[start : start + 17])
        assert rig.windowing.checkpoint()
        rig.store = rig.store if redis_survives else MemoryClipStore()
        rig.start()
    assert len(expected) > 20
    assert_same(rig.published(), expected)
    assert [message.crossed for message in rig.published()] == pytest.approx(
        [1e9 + p.time for p, _ in expected], abs=1e-3
    )


def test_frames_sent_again_by_a_restarted_ingest_change_nothing(rush):
    rig = Rig()
    rig.play(messages(rush)[:200] + messages(rush, run="second")[170:])
    assert_same(rig.published(), sightings(rush))


def test_a_message_from_the_future_does_not_blind_the_camera(rush):
    rig, sent = Rig(), messages(rush)
    rig.play([replace(sent[0], frames=sent[0].frames.shifted(1e9)), *sent])
    assert_same(rig.published(), sightings(rush))


def test_a_silent_camera_has_its_passage_closed_but_not_while_the_broker_is_away():
    frames = recording(walker("a", (0, 0, -2), (2.3, 0, 0.3)), walker("b", (0, 1, -3), (5, 1, 2)))
    rig, sent = Rig(silence=0.5), messages(frames, last=False)
    rig.play(sent[:23])
    rig.bus.set_reachable(False)
    time.sleep(0.6)
    rig.windowing.turn()
    rig.bus.set_reachable(True)
    rig.windowing.turn()
    assert rig.published() == []

    time.sleep(0.6)
    rig.windowing.turn()
    assert [message.passage.gate for message in rig.published()] == ["gate-2"]
    assert rig.published(CameraStatus)[-1].state == "silent"

    rig.play(sent[23:])  # The frames were only held up, and the second walker's track is whole.
    assert_same(rig.published()[1:], sightings(frames))


def test_an_edit_of_the_site_leaves_other_cameras_tracks_whole(rush):
    rig, sent = Rig(), messages(rush)
    first = rig.site
    added = {
        "cameras": (*first.cameras, first.cameras[0].model_copy(update={"id": "cam-2"})),
        "gates": (
            *first.gates,
            *(g.model_copy(update={"id": f"{g.id}b", "camera": "cam-2"}) for g in first.gates),
        ),
    }
    for start in range(0, len(sent), 10):
        rig.site = first.model_copy(update=added)
        rig.play(replace(m, camera=camera) for m in sent[start : start + 10] for camera in ("cam-1", "cam-2"))
    assert_same([m for m in rig.published() if m.passage.camera == "cam-1"], sightings(rush))
    assert len(rig.published()) == 2 * len(sightings(rush))


def test_a_moved_gate_applies_at_once():
    rig = Rig()
    sent = messages(recording(walker("a", (0, 5, -2), (4, 5, 2)), walker("b", (6, 5, -2), (10, 5, 2))))
    rig.play(sent[:50])
    rig.site = rig.site.model_copy(update={"gates": (SITE.gates[0].model_copy(update={"centre": (5, 0)}),)})
    rig.play(sent[50:])
    assert [message.passage.bodies for message in rig.published()] == [("b",)]


def test_an_empty_station_keeps_reporting():
    rig = Rig()
    rig.play(SkeletonMessage("riverside", "cam-1", "run", n, Frames.empty(n / 2), 1e9) for n in range(9))
    assert [(s.until, s.state) for s in rig.published(CameraStatus)] == [(n, "running") for n in range(5)]


def test_gaps_are_counted_and_an_unknown_camera_is_a_dead_letter(rush):
    def gaps():
        return REGISTRY.get_sample_value("gatewatch_gaps_total", {"station": "riverside", "camera": "cam-1"})

    rig, sent = Rig(), messages(rush)
    rig.play(sent[:1])
    before = gaps()
    rig.play([sent[4], replace(sent[5], camera="cam-9"), replace(sent[5], station="elsewhere")])
    assert gaps() == before + 3
    [letter] = map(json.loads, rig.bus.values(Topic.DEAD_LETTERS))
    assert "no camera 'cam-9'" in letter["reason"]


@given(
    seed=st.integers(0, 1000), step=st.sampled_from([0, 1e-9, 0.03, 5]), reach=st.sampled_from([0, 1, 9e4])
)
def test_any_frames_that_unpack_stop_nothing(seed, step, reach):
    rng, rig = np.random.default_rng(seed), Rig()
    for number in range(8):
        joints = rng.uniform(-reach, reach, (8, 1, 3)) + rng.normal(0, rng.random(), (8, 15, 3))
        joints[rng.random((8, 15)) < rng.random()] = np.nan
        times = (number + np.sort(rng.integers(0, 4, 8)) / 4) * step
        frames = Frames(times, list(map(str, rng.integers(0, 3, 8))), joints, times[-1])
        rig.play([SkeletonMessage("riverside", "cam-1", "run", number, frames, 1e9, last=number == 7)])
        assert rig.windowing.checkpoint()
    assert rig.published(CameraStatus)[-1].state == "ended"


def test_stations_share_instances_only_in_a_named_pool():
    other = SITE.model_copy(update={"station": "harbour"})
    with pytest.raises(GatewatchError, match="pool"):
        pool_name([SITE, other])
    pooled = [site.model_copy(update={"stream": StreamSettings(pool="line-1")}) for site in (SITE, other)]
    assert (pool_name([SITE]), pool_name(pooled)) == ("riverside", "line-1")
