"""`make bench`: each target beside what this machine does. The last line is the figures as JSON."""

import json
import os
import subprocess
import sys
import time

import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks.baseline import CAMERAS as BASELINE_CAMERAS
from benchmarks.baseline import baseline_cores
from benchmarks.line import (
    TAPE_SECONDS,
    WARM_UP_SECONDS,
    Cost,
    Line,
    cost_table,
    line_site,
    measure_cost,
    servers,
    step,
)
from gatewatch.messages import Topic

LATENCY_CAMERAS, SKELETON_CAMERAS, INFRARED_CAMERAS = 50, 200, 50
COST_SECONDS = 30
TARGETS = {
    "cameras_per_core": ("Cameras a core, skeletons only", "100, and 10 x the baseline"),
    "baseline_cameras_per_core": ("The baseline's", ""),
    "infrared_cameras_per_core": ("Cameras a core, with infrared and FUSION", "25"),
    "p99_alert_seconds": (f"Crossing to alert at {LATENCY_CAMERAS} cameras, p99 (s)", "at most 1"),
    "lost": ("Passages lost at that load", "0"),
    "densenet_speedup": ("DenseNet-40 against eager fp32", "4"),
    "fusion_speedup": ("Paper-size FUSION against eager fp32", "8"),
}


def measure_streams() -> tuple[dict[str, float], dict[str, Cost]]:
    figures: dict[str, float] = {}
    costs: dict[str, Cost] = {}
    with servers() as on:
        step(f"{SKELETON_CAMERAS} cameras")
        with Line(on, line_site(SKELETON_CAMERAS)) as line:
            line.start()
            costs["Skeletons"] = measure_cost(line, COST_SECONDS)

        step(f"latency at {LATENCY_CAMERAS} cameras")
        with Line(on, line_site(LATENCY_CAMERAS)) as line:
            line.start()
            since = time.time() + WARM_UP_SECONDS
            costs["Latency run"] = measure_cost(line, TAPE_SECONDS)
            figures["lost"], figures["passages"] = line.lost()
            latencies = line.alert_latencies(since)
        figures["alerts"] = len(latencies)
        for name, rank in (("median", 50), ("p99", 99), ("slowest", 100)):
            figures[f"{name}_alert_seconds"] = float(np.percentile(latencies, rank))

        step(f"{INFRARED_CAMERAS} cameras with infrared")
        with Line(on, line_site(INFRARED_CAMERAS, infrared=True)) as line:
            line.start()
            costs["Infrared"] = measure_cost(line, COST_SECONDS)
            metric = line.named["inference"].metric
            figures["fusion_opinions"] = metric("gatewatch_batch_size_sum", model="fusion")
            figures["second_opinions_shed"] = metric("gatewatch_drops_total", what="second_opinions")
            for topic in (Topic.SKELETONS, Topic.INFRARED, Topic.PASSAGES, Topic.VERDICTS):
                figures[f"{topic}_kb_a_camera_second"] = line.kilobytes_a_camera_second(topic)

        step("the baseline")
        costs["Baseline"] = Cost(BASELINE_CAMERAS, baseline_cores(on, COST_SECONDS), keeps_up=True)
    for key, run in (("", "Skeletons"), ("infrared_", "Infrared"), ("baseline_", "Baseline")):
        figures[f"{key}cameras_per_core"] = costs[run].cameras_per_core
    return figures, costs


def measure_models() -> dict[str, float]:
    """On one thread, as in a replica. Otherwise NumPy's idle threads spin, and their time is counted."""
    command, env = [sys.executable, "-m", "benchmarks.models"], os.environ | {"OMP_NUM_THREADS": "1"}
    figures: dict[str, float] = json.loads(subprocess.check_output(command, env=env).splitlines()[-1])
    return figures


def main() -> None:
    figures, costs = measure_streams()
    step("the models")
    figures = {key: round(value, 3) for key, value in (figures | measure_models()).items()}

    targets = Table("Measure", "Measured", "Target")
    for key, (measure, target) in TARGETS.items():
        targets.add_row(measure, f"{figures[key]:.3g}", target)
    console = Console(width=110)
    console.print(cost_table(costs), targets)
    print(", ".join(f"{key} {value:g}" for key, value in figures.items() if key not in TARGETS))
    print(json.dumps({key: figures[key] for key in TARGETS}))


if __name__ == "__main__":
    main()
