"""The papers' way, run plainly: a Kafka message a frame, and DenseNet-40 on every body every half second.

It is given every advantage that needs no new design: no Ray, Redis, fares or store, windows in batches, and
the product's own message format and encoder. Each role is a process: `python -m benchmarks.baseline ROLE`.
"""

import json
import sys
import time
from collections import defaultdict, deque
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from kafka import KafkaConsumer, KafkaProducer

from benchmarks.line import FIRST_SEED, TAPE_SECONDS, Servers, cores
from gatewatch.clips import Clip
from gatewatch.messages import SkeletonMessage, Topic
from gatewatch_services.bus.kafka import KafkaBus
from gatewatch_training.simulator import Scenario, simulate
from infra.local.servers import ROOT, Process, wait_for

CAMERAS = 4
BATCH = 4  # Larger batches are no faster on one core.
FPS = 30
WINDOW_FRAMES = 64
WINDOW_SECONDS = 0.5


def produce(broker: str, topic: str) -> None:
    simulations = [simulate(Scenario(TAPE_SECONDS, FIRST_SEED + number)) for number in range(CAMERAS)]
    tapes = [s.frames.transformed(s.site.cameras[0].to_station).split(1 / FPS, 0) for s in simulations]
    producer, began = KafkaProducer(bootstrap_servers=broker, linger_ms=5), time.time()
    for tick, frames in enumerate(zip(*tapes, strict=False)):
        time.sleep(max(0, began + tick / FPS - time.time()))
        for camera, frame in enumerate(frames):
            message = SkeletonMessage("line", f"cam-{camera}", "run", tick, frame, began + tick / FPS)
            producer.send(topic, message.pack(), message.key.encode())


def classify(broker: str, topic: str) -> None:
    import torch

    from gatewatch_training.export import restore
    from gatewatch_training.recipes import recipe_named
    from gatewatch_training.train import export_untrained

    torch.set_num_threads(1)
    with TemporaryDirectory() as folder:
        bundle = export_untrained(recipe_named("ntu-densenet"), Path(folder))
        network = restore(bundle)
    consumer = KafkaConsumer(topic, bootstrap_servers=broker, auto_offset_reset="earliest")
    tracks: dict[tuple[str, str], deque[np.ndarray]] = defaultdict(lambda: deque(maxlen=WINDOW_FRAMES))
    print("ready", flush=True)
    while True:
        began, seen, captured = time.monotonic(), set(), 0.0
        # All that has gathered since the last windows, in as few fetches as it takes.
        while time.time() - captured > 2 / FPS and (batches := consumer.poll(1000, 10_000)):
            for record in (record for batch in batches.values() for record in batch):
                message = SkeletonMessage.unpack(record.value)
                captured = message.captured
                for body, joints in zip(message.frames.bodies, message.frames.joints, strict=True):
                    tracks[message.camera, body].append(joints)
                    seen.add((message.camera, body))
        if clips := [Clip(np.array(tracks[key])) for key in seen if len(tracks[key]) > 1]:
            with torch.inference_mode():
                for batch in torch.as_tensor(bundle.card.encoding.encode(clips)["skeleton"]).split(BATCH):
                    network(batch).argmax(1)
            print(json.dumps({"delay": time.time() - captured}), flush=True)
        time.sleep(max(0, began + WINDOW_SECONDS - time.monotonic()))


def baseline_cores(on: Servers, seconds: float) -> dict[str, float]:
    """Raises unless it kept up."""
    settings = on.settings()
    KafkaBus(settings).close()  # Creates the topics.

    def role(name: str) -> Process:
        command = [sys.executable, "-m", "benchmarks.baseline", name, settings.kafka.brokers]
        log = on.folder / f"baseline-{name}.log"
        return Process([*command, settings.prefix + Topic.SKELETONS], log, {"PYTHONPATH": str(ROOT)})

    with role("classify") as classifier:
        wait_for(lambda: "ready" in classifier.log.read_text(), "the baseline's model")
        with role("produce") as producer:
            wait_for(lambda: classifier.log.read_text().count("delay") > 12, "the baseline's first windows")
            used = cores({"ingest": producer, "inference": classifier, "kafka": on.kafka}, seconds)
            if json.loads(classifier.log.read_text().splitlines()[-1])["delay"] > 3:
                raise RuntimeError("the baseline fell behind")
    return used


if __name__ == "__main__":
    {"produce": produce, "classify": classify}[sys.argv[1]](*sys.argv[2:])
