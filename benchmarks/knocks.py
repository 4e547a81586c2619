"""False alerts when a camera is knocked in an honest crowd, and the frauds that guarding against it costs.

python -m benchmarks.knocks [MOCAP_FOLDER]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from gatewatch.analysis import analyze_frames
from gatewatch.calibration.jolt import jolt_fault
from gatewatch.frames import Frames
from gatewatch_training.datasets.gates import gate_examples
from gatewatch_training.simulator import Scenario, simulate

SEEDS = range(500, 510)
KNOCKS_A_CROWD = 60
DEGREES = (-25, -15, -10, -5, 5, 10, 15, 25)
SWING_SECONDS = (0.001, 0.1, 0.2)
BEFORE, AFTER = 6, 18


def knocked(frames: Frames, rng: np.random.Generator) -> Frames:
    """The seconds round one knock, about one of the camera's axes."""
    moment = rng.uniform(BEFORE, frames.until - AFTER)
    rows = np.flatnonzero((moment - BEFORE < frames.times) & (frames.times < moment + AFTER))
    times, bodies = frames.times[rows], [frames.bodies[row] for row in rows]
    angles = rng.choice(DEGREES) * np.clip((times - moment) / rng.choice(SWING_SECONDS), 0, 1)
    turns = Rotation.from_euler(rng.choice(list("xyz")), angles[:, None], degrees=True).as_matrix()
    joints = (frames.joints[rows] @ turns.mT).astype(np.float32)
    return replace(frames, times=times, bodies=bodies, joints=joints, until=moment + AFTER)


def main(mocap: Path | None = None) -> None:
    raised = spared = 0
    for seed in SEEDS:
        crowd = simulate(Scenario(seconds=120, seed=seed, fraud_share=0, faults=0.4, fps=(15, 30)[seed % 2]))
        rng = np.random.default_rng(seed)
        for _ in range(KNOCKS_A_CROWD):
            frames = knocked(crowd.frames, rng).transformed(crowd.site.cameras[0].to_station)
            for found in analyze_frames([frames], crowd.site):
                raised += bool(found.ruling.alert)
                spared += bool(found.ruling.withheld and found.ruling.passage.camera_fault)
    print(f"{len(SEEDS) * KNOCKS_A_CROWD} knocks: {raised} false alerts raised, {spared} withheld")
    frauds = [e.clip for e in gate_examples(10_000, SEEDS[0], "validation", mocap) if e.label != "normal"]
    print(f"{sum(bool(jolt_fault(clip)) for clip in frauds)} of {len(frauds):,} frauds are taken for a knock")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
