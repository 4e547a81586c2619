"""Ingest on the in-memory bus, for the tests of this folder."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import numpy as np
import yaml
from prometheus_client import REGISTRY

from gatewatch.frames import Frames
from gatewatch.messages import FareMessage, InfraredMessage, SkeletonMessage, Topic
from gatewatch_services.bus import MemoryBus
from gatewatch_services.ingest.service import run_ingest
from gatewatch_services.runtime import Service
from gatewatch_training.simulator import Scenario, simulate
from tests.support import eventually

SCENARIO = Scenario(seconds=30, seed=3, passages_per_minute=40, fraud_share=0.3)
SIMULATOR = {"kind": "simulator", "seconds": 30, "seed": 3, "passages_per_minute": 40, "fraud_share": 0.3}
FAST = {"speed": 1e5, "clock": "recording"}


@cache
def simulation():
    return simulate(SCENARIO)


def write_site(folder, sources, **ingest):
    """The simulator's gate line once for each camera in `sources`. The first has its very ids."""
    plan = SCENARIO.site().model_dump(mode="json", exclude_unset=True)
    cameras = [plan["cameras"][0] | {"id": name, "source": source} for name, source in sources.items()]
    gates = [
        gate | {"camera": name, "id": gate["id"] if name == "cam-1" else f"{name} {gate['id']}"}
        for name in sources
        for gate in plan["gates"]
    ]
    settings = plan | {
        "cameras": cameras,
        "gates": gates,
        "ingest": {"state": str(folder / "state")} | ingest,
    }
    (draft := folder / "draft.yaml").write_text(yaml.safe_dump(settings))
    return draft.replace(folder / "site.yaml")


class Bus(MemoryBus):
    def skeletons(self, camera="cam-1"):
        messages = map(SkeletonMessage.unpack, self.values(Topic.SKELETONS))
        return [message for message in messages if message.camera == camera]

    def frames(self, camera="cam-1"):
        return Frames.join([message.frames for message in self.skeletons(camera)])

    def pictures(self):
        return [
            frame for value in self.values(Topic.INFRARED) for frame in InfraredMessage.unpack(value).frames
        ]

    def fare_messages(self):
        return [FareMessage.unpack(value) for value in self.values(Topic.FARES)]

    def fares(self):
        return [message.fare for message in self.fare_messages() if message.fare]


def play(site_file, bus=None, **options):
    bus = bus or Bus()
    run_ingest(site_file, lambda _: bus, Service(), once=True, **options)
    return bus


@contextmanager
def serving(site_file, bus=None):
    bus, service, started = bus or Bus(), Service(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run_ingest, site_file, lambda _: started.set() or bus, service)
        try:
            eventually(lambda: started.is_set() or running.done())
            yield bus
        finally:
            service.stopping.set()
            running.result()


def metric(name, **labels):
    return REGISTRY.get_sample_value(f"gatewatch_{name}", labels) or 0


def assert_same_rows(frames, expected, atol=1e-6):
    assert list(frames.bodies) == list(expected.bodies)
    np.testing.assert_allclose(frames.times, expected.times, rtol=0, atol=1e-6)
    np.testing.assert_allclose(frames.joints, expected.joints, rtol=0, atol=atol)
