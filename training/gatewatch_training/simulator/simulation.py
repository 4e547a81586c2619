"""A crowd, as a camera's body tracker would report it."""

import csv
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gatewatch.errors import InputError
from gatewatch.events import Fare
from gatewatch.frames import Frames
from gatewatch.resampling import resample
from gatewatch.settings.yaml_file import dump_yaml
from gatewatch.site import Site
from gatewatch.skeleton import CORE_JOINTS, Floats, Joint
from gatewatch_training.simulator.body import Build, Pose, articulate, rotate
from gatewatch_training.simulator.crowd import Truth, gather
from gatewatch_training.simulator.faults import mistrack
from gatewatch_training.simulator.scenario import Scenario

_Piece = tuple[Floats, str, Floats]  # The times, id and joints of one unbroken stretch of tracking.


@dataclass(frozen=True, slots=True)
class Simulation:
    site: Site
    frames: Frames
    """As tracked, in the camera's axes: x right, y down, z forward."""
    true_frames: Frames
    """Flawless, in the station frame. A person's id is that of their first tracked piece."""
    fares: list[Fare]
    truth: list[Truth]

    def write(self, folder: Path, replace: bool = False) -> None:
        """As skeletons.csv, site.yaml, fares.csv and truth.jsonl."""
        for name in ("skeletons.csv", "site.yaml", "fares.csv", "truth.jsonl"):
            if not replace and (folder / name).exists():
                raise InputError(folder / name, "already exists; choose another folder, or pass --force")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "site.yaml").write_text(dump_yaml(self.site), encoding="utf-8")
        lines = (json.dumps(asdict(truth)) + "\n" for truth in self.truth)
        (folder / "truth.jsonl").write_text("".join(lines), encoding="utf-8")
        with (folder / "fares.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("time", "gate"), *((fare.time, fare.gate) for fare in self.fares)])
        with (folder / "skeletons.csv").open("w", encoding="utf-8") as file:
            print(
                "time,body", *(f"{name}_{axis}" for name in CORE_JOINTS for axis in "xyz"), sep=",", file=file
            )
            cells, frames = ",%.3f" * 3 * len(CORE_JOINTS), self.frames
            for time, body, joints in zip(frames.times, frames.bodies, frames.joints, strict=True):
                file.write(
                    f"{time:.3f},{body}{(cells % tuple(joints.ravel().tolist())).replace('nan', '')}\n"
                )


def simulate(scenario: Scenario) -> Simulation:
    """The same scenario always gives the same simulation. It starts and ends with nobody in view."""
    site, (crowd_rng, rng) = scenario.site(), np.random.default_rng(scenario.seed).spawn(2)
    visitors = gather(scenario, site.gates, crowd_rng)
    ticks = (np.arange(int(scenario.seconds * scenario.fps)) / scenario.fps).round(3)
    delivered = rng.random(len(ticks)) >= 0.04 * scenario.faults
    ids = map(str, count(1))
    true: list[_Piece] = []
    tracked: list[_Piece] = []
    for visitor in visitors:
        span = slice(*np.searchsorted(ticks, visitor.motion.times[[0, -1]]))
        times, body = ticks[span], next(ids)
        joints = resample(visitor.motion.times, visitor.motion.joints, times)
        true.append((times, body, visitor.to_station(joints)))
        seen = visitor.to_station(mistrack(times, joints, rng, scenario.faults))
        tracked += _pieces(times, seen, delivered[span], body, ids)
    if scenario.faults >= 0.5:
        tracked.append(_poster(ticks[delivered], site, next(ids), rng))

    frames = _merge_close_bodies(_interleave(tracked, scenario.seconds), rng, scenario.faults)
    rotate(
        frames.joints, np.radians(scenario.faults * rng.uniform(-1, 1)), 1, 2
    )  # No calibration is perfect.
    to_camera = np.linalg.inv(np.vstack([site.cameras[0].to_station, [0, 0, 0, 1]]))[:3]
    fares = [Fare(round(v.motion.tap, 3), v.gate.id) for v in visitors if v.pays and v.motion.tap is not None]
    return Simulation(
        site,
        frames.transformed(to_camera),
        _interleave(true, scenario.seconds),
        sorted(fares, key=lambda fare: fare.time),
        sorted(filter(None, (visitor.truth() for visitor in visitors)), key=lambda truth: truth.time),
    )


def _pieces(
    times: Floats, joints: Floats, delivered: NDArray[np.bool], body: str, ids: Iterator[str]
) -> Iterator[_Piece]:
    """A body that was lost comes back under a new id."""
    present = np.isfinite(joints).any(axis=(1, 2))
    losses = np.cumsum(np.diff(present.astype(int), prepend=0) == 1)
    for piece in np.unique(losses[present]):
        rows = present & (losses == piece) & (delivered > 0)
        yield times[rows], body if piece == 1 else next(ids), joints[rows]


def _poster(times: Floats, site: Site, body: str, rng: Generator) -> _Piece:
    """A figure on the wall beside the gates, right on the line, which now and then gets a skeleton."""
    times = times[(times % 60 > 20) & (times % 60 < 30) & (times < times.max(initial=0) - 1)]
    pose = Pose(x=site.gates[-1].centre[0] + site.gates[-1].width + 0.3, height=1.1)
    figure = articulate(np.array([pose], float), np.zeros(1), Build.random(rng, 1.7), np.zeros((2, 3)))
    return times, body, figure + rng.normal(0, 0.015, (len(times), *figure.shape[1:]))


def _interleave(pieces: list[_Piece], until: float) -> Frames:
    if not pieces:
        return Frames.empty(until)
    times = np.concatenate([times for times, _, _ in pieces], dtype=np.float64)
    bodies = np.repeat([body for _, body, _ in pieces], [len(times) for times, _, _ in pieces])
    order = np.argsort(times, kind="stable")
    joints = np.concatenate([joints for _, _, joints in pieces], dtype=np.float32)
    return Frames(times[order], bodies[order].tolist(), joints[order], until)


def _merge_close_bodies(frames: Frames, rng: Generator, level: float) -> Frames:
    """Of two people who almost touch, the tracker often sees only one."""
    pelvis = frames.joints[:, Joint.PELVIS, :2]
    touching = (np.diff(frames.times) == 0) & (np.linalg.norm(np.diff(pelvis, axis=0), axis=1) < 0.55)
    keep = np.ones(len(frames), bool)
    keep[1:] = ~(touching & (rng.random(len(touching)) < 0.6 * level))
    bodies = [body for body, kept in zip(frames.bodies, keep, strict=True) if kept]
    return Frames(frames.times[keep], bodies, frames.joints[keep], frames.until)
