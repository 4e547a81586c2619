"""`make scale`: cost by number of cameras, more instances and replicas, autoscaling, and overload."""

import time
from collections.abc import Sequence

import numpy as np
from rich.console import Console

from benchmarks.line import (
    SERVICES,
    WARM_UP_SECONDS,
    Line,
    Servers,
    cost_table,
    line_site,
    measure_cost,
    megabytes,
    servers,
    step,
)
from gatewatch.messages import Topic
from infra.local.servers import wait_for
from infra.local.system import ServiceProcess
from infra.local.topics import forget_offsets, read_topic

SIZES = (10, 50, 100, 200)
COST_SECONDS = 20
HOSTS, HOSTS_CAMERAS = 10, 50
FLOOD_CAMERAS, FLOOD_SPEED, FLOOD_SECONDS = 100, 30, 12


def cost_by_size(on: Servers) -> Line:
    """Returns the largest line, stopped, with its messages still in the topics."""
    costs = {}
    for cameras in SIZES:
        step(f"{cameras} cameras")
        with Line(on, line_site(cameras)) as line:
            line.start()
            costs[f"{cameras} in step"] = measure_cost(
                line, COST_SECONDS * (2 if cameras == SIZES[-1] else 1)
            )
            memory = ", ".join(f"{name} {megabytes(part):.0f}" for name, part in line.processes.items())
            print(f"{cameras} cameras, MB: {memory}")
    Console(width=110).print(cost_table(costs))
    return line


def out_of_step(on: Servers) -> None:
    """Real cameras report at different moments, which leaves less to batch."""
    step(f"{HOSTS} ingest processes")
    with Line(on, line_site(HOSTS_CAMERAS)) as line:
        line.start(HOSTS)
        since = time.time() + WARM_UP_SECONDS
        used = measure_cost(line, 3 * COST_SECONDS).cores
        latencies = line.alert_latencies(since)
    print(
        f"{HOSTS_CAMERAS} cameras on {HOSTS} ingest processes, cores (ingest's for one):",
        ", ".join(f"{name} {cores:.3f}" for name, cores in used.items()),
    )
    print(f"{len(latencies)} alerts; median, p99:", *np.percentile(latencies, [50, 99]).round(2))


def drain_rate(instances: Sequence[ServiceProcess], topic: Topic, total: int) -> float:
    """Messages a second through the middle of a backlog, from when every instance has its share."""

    def consumed() -> float:
        return sum(instance.metric("gatewatch_consumed_total", topic=topic) for instance in instances)

    for instance in instances:
        wait_for(
            lambda one=instance: one.ready() and one.metric("gatewatch_consumed_total", topic=topic), "work"
        )
    began, before = time.monotonic(), consumed()
    wait_for(lambda: time.sleep(0.4) or consumed() > 0.9 * total, "the backlog to drain", 600)
    return (consumed() - before) / (time.monotonic() - began)


def windowing_throughput(line: Line) -> None:
    stream = line.site.stream
    total = sum(1 for _ in read_topic(stream, Topic.SKELETONS))
    for count in (1, 2):
        step(f"{count} windowing")
        forget_offsets(stream, f"windowing.{line.site.station}")
        instances = [line.launch("windowing") for _ in range(count)]
        cameras = drain_rate(instances, Topic.SKELETONS, total) * line.site.ingest.pack
        print(f"{count} windowing: the messages of {cameras:,.0f} cameras")
        for instance in instances:
            instance.stop()


def replica_throughput(line: Line) -> None:
    """With `densenet` reading every passage, since one process cannot feed even one replica of `swift`."""
    stream = line.site.stream
    kinds = [b"\xa7passage" in record.value[:32] for record in read_topic(stream, Topic.PASSAGES)]

    def inference(least: int, most: int) -> ServiceProcess:
        forget_offsets(stream, "inference")
        settings = {"MODEL": "densenet", "MIN_REPLICAS": least, "MAX_REPLICAS": most, "SCALE_DOWN_SECONDS": 5}
        env = {f"GATEWATCH_STREAM__INFERENCE__{key}": str(value) for key, value in settings.items()}
        return line.launch("inference", env=env).wait_until_ready()

    for count in (1, 2):
        step(f"{count} replicas")
        service = inference(count, count)
        rate = drain_rate([service], Topic.PASSAGES, len(kinds) // 2) * sum(kinds) / len(kinds)
        print(f"{count} densenet replicas: {rate:,.0f} passages a second")
        service.stop()

    step("autoscaling")
    service = inference(1, 2)
    began = time.monotonic()
    wait_for(lambda: len(service.replicas("densenet")) == 2, "a second replica")
    added = time.monotonic()
    wait_for(lambda: service.metric("gatewatch_consumed_total") >= len(kinds), "the backlog to drain", 600)
    drained = time.monotonic()
    wait_for(lambda: len(service.replicas("densenet")) == 1, "the second replica to go")
    print(
        f"autoscaling: a replica was added {added - began:.0f} s into the backlog, "
        f"and removed {time.monotonic() - drained:.0f} s after it"
    )


def overload(on: Servers) -> None:
    step("overload")
    with Line(on, line_site(FLOOD_CAMERAS) | {"ingest": {"speed": FLOOD_SPEED}}) as line:
        line.start()
        inference, alerts = line.named["inference"], line.named["alerts"]
        began, peak = time.monotonic(), dict.fromkeys(SERVICES, 0.0)

        def note_memory() -> None:
            for name, service in line.named.items():
                peak[name] = max(peak[name], megabytes(service) if service.exit_code is None else 0)
            time.sleep(0.5)

        wait_for(lambda: note_memory() or time.monotonic() - began > FLOOD_SECONDS, "the flood")
        during = alerts.metric("gatewatch_passages_total")
        line.stop_ingest()
        flooded = time.monotonic()
        wait_for(lambda: note_memory() or time.sleep(1) or not line.lag(), "the backlog to drain", 900)
        drained = time.monotonic()
        lost, passages = line.lost()
        shed = inference.metric("gatewatch_drops_total", what="second_opinions")
        print(
            f"overload: {passages / (flooded - began):,.0f} passages a second offered "
            f"for {flooded - began:.0f} s, "
            f"drained in {drained - flooded:.0f} s "
            f"at {(passages - during) / (drained - flooded):,.0f} a second; "
            f"{lost} of {passages:,} lost, {shed:,.0f} second opinions shed, "
            f"{inference.metric('gatewatch_drops_total', what='clips'):.0f} first opinions missing"
        )
        print("overload, peak MB:", ", ".join(f"{name} {size:.0f}" for name, size in peak.items()))


def main() -> None:
    with servers() as on:
        with cost_by_size(on) as line:
            windowing_throughput(line)
            replica_throughput(line)
        out_of_step(on)
        overload(on)


if __name__ == "__main__":
    main()
