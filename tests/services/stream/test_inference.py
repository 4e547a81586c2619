"""The inference service without Ray: replicas are stood in for by calls in this process."""

import asyncio
import json
import shutil
import sys
import threading
import time
from dataclasses import replace

import pytest
from prometheus_client import REGISTRY

from gatewatch.events import Opinion
from gatewatch.messages import CameraStatus, PassageMessage, Topic, unpack_verdicts
from gatewatch.models.bundle import BUNDLED, CARD, GRAPH
from gatewatch.models.cascade import Cascade, Plan, Stage
from gatewatch_services.bus import MemoryBus
from gatewatch_services.clip_store import MemoryClipStore
from gatewatch_services.inference.judge import BusyError, Judge, UnavailableError
from gatewatch_services.inference.local import run_inference
from gatewatch_services.inference.reader import Reader
from gatewatch_services.inference.service import MAX_IN_HAND, POLL_LIMIT, Inference
from gatewatch_services.runtime import Service
from gatewatch_training.simulator import Scenario, simulate
from tests.library.walkers import SITE, sightings

PLAN = Plan((Stage.open("swift"),), (Stage.open("densenet", votes=False),))
JUMP = {"normal": 0.0, "jump_over": 1.0}


@pytest.fixture(scope="module")
def seen():
    frames = simulate(Scenario(seconds=30, fraud_share=0.5)).frames
    return sightings(frames.transformed(SITE.cameras[0].to_station))


def passages(seen, age=0):
    return [PassageMessage("riverside", passage, clip, time.time() - age) for passage, clip in seen]


def judge(ask, patience=60):
    return Judge(PLAN, ask, MemoryClipStore(), patience)


def test_the_verdicts_are_the_cascades(seen):
    readers = {stage.model: Reader(stage) for stage in PLAN.stages}

    async def ask(stage, clips):
        return readers[stage.model].read(clips)

    verdicts = asyncio.run(judge(ask).verdicts(passages(seen)))
    assert verdicts == Cascade(PLAN).judge(seen)
    assert {len(verdict.opinions) for verdict in verdicts} == {1, 2}


@pytest.mark.parametrize(
    ("trouble", "age", "cause"),
    [(None, 600, "overload"), (BusyError, 0, "overload"), (UnavailableError, 0, "failed"), (None, 0, "late")],
)
def test_second_opinions_are_shed_and_counted(seen, trouble, age, cause):
    async def ask(stage, clips):
        if stage.model == "swift":
            return [Opinion("swift", JUMP)] * len(clips)
        if trouble:
            raise trouble
        return await asyncio.sleep(600)

    def shed():
        labels = {"what": "second_opinions", "cause": cause}
        return REGISTRY.get_sample_value("gatewatch_drops_total", labels) or 0

    before = shed()
    verdicts = asyncio.run(judge(ask, patience=0.05).verdicts(passages(seen, age)))
    assert [(v.behaviour, len(v.opinions)) for v in verdicts] == [("jump_over", 1)] * len(seen)
    assert shed() == before + len(seen)


def test_a_store_that_hangs_holds_up_no_verdict(seen):
    released = threading.Event()

    class HangingStore(MemoryClipStore):
        def with_infrared(self, station, passage, clip):
            assert released.wait(60)
            return clip

    async def ask(stage, clips):
        return [Opinion(stage.model, JUMP)] * len(clips)

    async def scenario():
        plan = Plan(PLAN.firsts, (Stage.open("fusion"),))
        verdicts = await Judge(plan, ask, HangingStore(), 0.05).verdicts(passages(seen))
        released.set()
        return verdicts

    assert [verdict.behaviour for verdict in asyncio.run(scenario())] == ["jump_over"] * len(seen)


def test_a_backlog_waits_in_the_topic_while_the_model_is_away_and_keeps_its_order(seen):
    bus, life, away = MemoryBus(partitions=1), Service(), [True]
    status = CameraStatus("riverside", "cam-1", 1.0, 1.0)
    sent = [message for _ in range(60) for message in (*passages(seen), status)]
    for message in sent:
        bus.producer().publish(Topic.PASSAGES, message)
    calls = []

    async def ask(stage, clips):
        calls.append(len(clips))
        if away[0]:
            raise UnavailableError
        await asyncio.sleep(0.02 * (len(calls) % 3))  # Answers overtake each other.
        return [Opinion("swift", {"normal": 1.0})] * len(clips)

    async def until(condition):
        while not condition():
            await asyncio.sleep(0.02)

    async def scenario():
        running = asyncio.create_task(Inference(bus, judge(ask)).run(life))
        await until(lambda: sum(calls) > 3 * MAX_IN_HAND)
        [consumer] = bus.members["inference"]
        assert sum(consumer.positions.values()) < MAX_IN_HAND + POLL_LIMIT < len(sent)
        assert not any(position.offset for position in bus.committed["inference"].values())
        assert life.why_unready() == "waiting for the models"
        away[0] = False
        await until(lambda: len(bus.values(Topic.VERDICTS)) == len(sent))
        life.stopping.set()
        await running

    asyncio.run(asyncio.wait_for(scenario(), 120))
    answers = map(unpack_verdicts, bus.values(Topic.VERDICTS))
    assert [a if a == status else a.verdict.passage for a in answers] == [
        getattr(m, "passage", m) for m in sent
    ]
    assert [position.offset for position in bus.committed["inference"].values()] == [len(sent)]


def test_one_bad_clip_fails_alone(seen):
    good = seen[0].clip
    bad = replace(good, joint_names=("nose", *good.joint_names[1:]))
    opinions = Reader(PLAN.firsts[0]).read([good, bad, good])
    assert [opinion is None for opinion in opinions] == [False, True, False]


def test_a_half_copied_bundle_leaves_the_old_model_in_place(seen, tmp_path):
    folder = shutil.copytree(BUNDLED / "swift", tmp_path / "model")
    reader, graph = Reader(Stage.open(str(folder))), (folder / GRAPH).read_bytes()
    (folder / CARD).write_text(json.dumps(json.loads((folder / CARD).read_text()) | {"name": "retrained"}))
    for contents, name in ((graph[:1000], "swift"), (graph, "retrained")):
        (folder / GRAPH).write_bytes(contents)
        reader.refresh()
        reader.check()
        assert reader.read([seen[0].clip])[0].model == name


def test_a_missing_ray_is_named_before_anything_else_is_needed(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ModuleNotFoundError) as missing:
        run_inference(None, Service())
    assert missing.value.name == "ray"
