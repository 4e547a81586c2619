"""Inference on real Ray Serve: its own Ray, a cluster that it joins, and the application for KubeRay."""

import ipaddress
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from gatewatch.events import Measures, Passage
from gatewatch.messages import InfraredMessage, PassageMessage, Topic, unpack_verdicts
from gatewatch.models.bundle import BUNDLED, CARD
from gatewatch_services.bus.kafka import KafkaBus
from gatewatch_services.clip_store.redis import RedisClipStore
from gatewatch_services.inference.local import NOTHING_OUTSIDE, ONE_MACHINE
from gatewatch_training.datasets.gates import gate_examples
from gatewatch_training.recipes import recipe_named
from gatewatch_training.simulator import Scenario
from gatewatch_training.train import export_untrained
from infra.local.servers import free_port, program, wait_for

SITE = Scenario().site().model_dump(mode="json", exclude_defaults=True)
TOKEN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}


class Client:
    """Puts passages on a system's topic, and reads its verdicts."""

    def __init__(self, bus, stream):
        self._producer, self._store = bus.producer(), RedisClipStore(stream)
        self._consumer = bus.consumer([Topic.VERDICTS], "test", shared=False)
        self._numbers = count(1)

    def judge(self, *clips):
        """The names of the models that read each clip."""
        messages = [self._passage(clip) for clip in clips]
        for message in messages:
            self._producer.publish(Topic.PASSAGES, message)
        records = []
        wait_for(lambda: records.extend(self._consumer.poll(0.2)) or len(records) >= len(clips), "verdicts")
        verdicts = [unpack_verdicts(record.value).verdict for record in records]
        assert [verdict.passage for verdict in verdicts] == [message.passage for message in messages]
        return [[opinion.model for opinion in verdict.opinions] for verdict in verdicts]

    def _passage(self, clip):
        number, bodies = next(self._numbers), ()
        crossing = 100.0 * number
        if clip.infrared:
            start = crossing - 1.5 - clip.infrared.frames[0].time
            frames = tuple(replace(frame, time=start + frame.time) for frame in clip.infrared.frames)
            bodies = tuple({body for frame in frames for body in frame.bodies})
            self._store.add_infrared([InfraredMessage("riverside", "cam-1", "run", number, frames)])
        passage = Passage(str(number), crossing, "cam-1", "gate-1", "in", bodies, Measures())
        return PassageMessage("riverside", passage, clip, time.time())


@pytest.fixture(scope="module")
def filmed():
    return gate_examples(1, seed=0, infrared=True)[0].with_infrared()


@pytest.fixture(scope="module")
def skeletons(filmed):
    return replace(filmed, infrared=None)


@pytest.fixture(scope="module")
def head(make_system, tmp_path_factory):
    """Inference with a Ray of its own and FUSION at the paper's size, with every connection traced."""
    bundle = tmp_path_factory.mktemp("models") / "paper-fusion"
    export_untrained(recipe_named("ntu-fusion"), bundle)
    with make_system(SITE, inference={"model": str(bundle), "max_replicas": 1}) as system:
        trace = system.folder / "trace.txt"
        strace = [program("strace", "strace"), "-D", "-f", "--seccomp-bpf", "-qq", "-o", str(trace)]
        strace += ["-e", "trace=connect,sendto,sendmmsg", "-e", "signal=none"]
        inference = system.launch("inference", env=TOKEN, under=strace).wait_until_ready()
        address = re.search(r'"address": "([^"]+)"', inference.log.read_text())[1]
        with KafkaBus(system.site.stream) as bus:
            client = Client(bus, system.site.stream)
            yield SimpleNamespace(client=client, inference=inference, address=address, trace=trace)


def test_paper_size_fusion_answers_and_one_bad_clip_fails_alone(head, filmed, skeletons):
    noise = tuple(replace(frame, image=b"not a picture") for frame in filmed.infrared.frames)
    damaged = replace(filmed, infrared=replace(filmed.infrared, frames=noise))
    readers = head.client.judge(filmed, damaged, skeletons, filmed)
    assert readers == [["paper-fusion"], ["swift"], ["swift"], ["paper-fusion"]]


def test_a_bundle_is_replaced_in_traffic_on_a_joined_cluster(head, make_system, skeletons, tmp_path):
    bundle = Path(shutil.copytree(BUNDLED / "swift", tmp_path / "model"))
    settings = {"model": str(bundle), "ray_address": head.address, "max_replicas": 1}
    with make_system(SITE, inference=settings) as system, KafkaBus(system.site.stream) as bus:
        inference = system.launch("inference", env=TOKEN).wait_until_ready()
        client = Client(bus, system.site.stream)
        assert client.judge(skeletons) == [["swift"]]
        card = json.loads((bundle / CARD).read_text())
        (bundle / CARD).write_text(json.dumps(card | {"name": "retrained"}))

        def replaced():
            readers = client.judge(*[skeletons] * 5)
            assert all(names in (["swift"], ["retrained"]) for names in readers)
            return readers[-1] == ["retrained"]

        wait_for(replaced, "the new model")
        assert inference.stop() == 0


def test_the_import_path_for_kuberay_is_a_whole_service(head, make_system, skeletons):
    system = make_system(SITE, inference={"model": "swift", "max_replicas": 1})
    own = NOTHING_OUTSIDE | ONE_MACHINE | TOKEN | {"GATEWATCH_SITE": str(system.site_file)}
    command = [Path(sys.executable).with_name("serve"), "run", "--non-blocking", "--address", head.address]
    command += ["--runtime-env-json", json.dumps({"env_vars": {"GATEWATCH_SITE": own["GATEWATCH_SITE"]}})]
    command += ["gatewatch_services.inference.cluster:build", f"metrics_port={free_port()}"]
    subprocess.run(command, env=os.environ | own, check=True, timeout=300)
    with KafkaBus(system.site.stream) as bus:
        assert Client(bus, system.site.stream).judge(skeletons, skeletons) == [["swift"]] * 2


def test_ray_reaches_nothing_outside_and_leaves_nothing_running(head):
    processes = psutil.Process(head.inference.pid).children(recursive=True)
    assert head.inference.stop() == 0
    wait_for(lambda: not any(map(is_alive, processes)), "Ray's processes to end")

    trace = head.trace.read_text()
    named = re.findall(r'inet_addr\("([^"]+)"\)|inet_pton\(AF_INET6, "([^"]+)"', trace)
    addresses = {ipaddress.ip_address((v4 or v6).removeprefix("::ffff:")) for v4, v6 in named}
    assert addresses
    assert [address for address in addresses if not (address.is_loopback or address.is_unspecified)] == []
    assert "htons(53)" not in trace


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
