"""What a replayed camera plays. Cameras with the same recording or scenario share one copy of it."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from gatewatch.errors import GatewatchError, InputError
from gatewatch.events import Fare
from gatewatch.frames import Frames
from gatewatch.infrared import InfraredFrame
from gatewatch.readers import read_fares, read_infrared, read_recording
from gatewatch.settings.reading import ReadingSettings
from gatewatch.settings.source import InfraredSettings, RecordingSettings, SimulatorSettings
from gatewatch.site import Camera, Gate, Site
from gatewatch.skeleton import Floats
from gatewatch_services.ingest.packer import IDLE_AFTER
from gatewatch_training.simulator import Scenario, simulate
from gatewatch_training.simulator.infrared import InfraredView

KEPT_BYTES = 50_000_000
"""A recording with more joints than this is read from its file as it plays."""
PIECE_SECONDS = 5.0
LANE_TOLERANCE = 0.15


@dataclass(frozen=True, slots=True)
class Tape:
    name: str
    """Tells it from other tapes, wherever its file is kept."""
    start: float
    end: float
    period: float
    """Seconds from one lap's start to the next."""
    frames: Callable[[], Iterable[Frames]]
    """In the station frame."""
    pictures: Callable[[], Iterable[InfraredFrame]]
    fares: Sequence[Fare]
    feed_alive: Callable[[float], bool]
    """Whether a heartbeat may vouch, at this time on the tape, that no fare is missing."""


def load_tape(site: Site, camera: Camera, source: RecordingSettings | SimulatorSettings) -> Tape:
    if isinstance(source, RecordingSettings):
        return _recorded(site, camera, source)
    return _simulated(site.gates_of(camera.id), source)


def _recorded(site: Site, camera: Camera, source: RecordingSettings) -> Tape:
    path, reading = source.path, camera.reading
    try:
        start, end, kept = _scan(path, path.stat().st_mtime_ns, reading)
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
    name = f"{path.name} from {start} to {end}"
    listed: list[Fare] = []
    fares: list[Fare] = []
    if source.fares:
        reach, gates = site.policy.fare_validity, {gate.id for gate in site.gates_of(camera.id)}
        listed = list(read_fares(source.fares, [gate.id for gate in site.gates], reading))
        during = [fare for fare in listed if start - reach <= fare.time <= end + reach]
        if listed and not during:
            raise InputError(source.fares, f"no fare falls within {path.name}: are they on the same clock?")
        if fares := [fare for fare in during if fare.gate in gates]:
            start, end = min(start, fares[0].time), max(end, fares[-1].time)
    return Tape(
        name,
        start,
        end,
        # The pause keeps someone in the last frame from being joined to someone in the first.
        end - start + IDLE_AFTER,
        lambda: (run.transformed(camera.to_station) for run in kept or read_recording(path, reading)),
        partial(read_infrared, path, reading) if source.infrared.rate else tuple,
        fares,
        partial(_between_fares, [fare.time for fare in listed], site.policy.fare_silence),
    )


def _between_fares(times: Sequence[float], silence: float, time: float) -> bool:
    """Where a file's fares stop, the feed may have died: vouching for it would accuse those who paid."""
    after = bisect_left(times, time)
    return 0 < after < len(times) and times[after] - times[after - 1] <= silence


@lru_cache(maxsize=8)
def _scan(path: Path, _modified: int, reading: ReadingSettings) -> tuple[float, float, list[Frames]]:
    """Its span, and its frames unless they are many. A bad line is thus found before anything is sent."""
    start, end, size = math.inf, -math.inf, 0
    kept: list[Frames] = []
    for run in read_recording(path, reading):
        start, end = min(start, float(run.times[0]) if len(run) else run.until), run.until
        size += run.joints.nbytes
        if size > KEPT_BYTES:
            kept.clear()
        else:
            kept += _pieces(run)
    if start > end:
        raise InputError(path, "it holds no frames")
    return start, end, kept


def _pieces(run: Frames) -> Iterable[Frames]:
    """Each camera holds its own copy of the piece that it is playing, so pieces are short."""
    if not len(run):
        return [run]
    return run.split(max(PIECE_SECONDS, (run.until - run.times[0]) / len(run)), since=float(run.times[0]))


def _simulated(gates: Sequence[Gate], source: SimulatorSettings) -> Tape:
    if not gates:
        raise GatewatchError("the simulator needs at least one gate for this camera")
    shared = source.model_dump(include={"seconds", "seed", "passages_per_minute", "fraud_share", "faults"})
    scenario = Scenario(
        gates=len(gates), width=gates[0].width, barrier_height=gates[0].barrier_height, **shared
    )
    onto_site, names = _fit(scenario.site().gates, gates)
    pieces, pictures, fares = _simulation(scenario, source.infrared)
    return Tape(
        repr(scenario),
        0,
        scenario.seconds,
        scenario.seconds,
        lambda: (piece.transformed(onto_site) for piece in pieces),
        lambda: pictures,
        [replace(fare, gate=names[fare.gate]) for fare in fares] if source.fares else [],
        lambda _: source.fares,
    )


@lru_cache(maxsize=32)
def _simulation(
    scenario: Scenario, infrared: InfraredSettings
) -> tuple[list[Frames], list[InfraredFrame], list[Fare]]:
    """Infrared is rendered once, not each lap, so that playing it costs next to nothing."""
    simulation = simulate(scenario)
    to_station = simulation.site.cameras[0].to_station
    tracked = simulation.frames.transformed(to_station)
    view = InfraredView(to_station, simulation.site.gates)
    pictures = list(view.film(simulation.true_frames, infrared, scenario.seed, tracked))
    return list(_pieces(tracked)), pictures, simulation.fares


def _fit(simulated: Sequence[Gate], gates: Sequence[Gate]) -> tuple[Floats, dict[str, str]]:
    """The rigid move that puts the simulator's row of gates on the site's, and which gate is which."""
    turn = complex(*gates[0].entry) / complex(*simulated[0].entry)
    places = np.array([complex(*gate.centre) for gate in simulated]) * turn
    centres = np.array([complex(*gate.centre) for gate in gates])
    shift = centres.mean() - places.mean()
    misses = np.abs(places[:, None] + shift - centres)
    if misses.min(axis=1).max() > LANE_TOLERANCE or any(
        np.dot(g.entry, gates[0].entry) < 0.99 for g in gates
    ):
        pitch = abs(places[1] - places[0])
        raise GatewatchError(f"the simulator needs the gates in one row, facing one way, {pitch:g} m apart")
    move = [[turn.real, -turn.imag, 0, shift.real], [turn.imag, turn.real, 0, shift.imag], [0, 0, 1, 0]]
    nearest = misses.argmin(axis=1)
    return np.array(move), {gate.id: gates[index].id for gate, index in zip(simulated, nearest, strict=True)}
