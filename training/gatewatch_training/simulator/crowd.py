"""Who comes to which gate when, who pays, and what is true of each passage."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from gatewatch.events import AlertKind, Behaviour, Direction
from gatewatch.site import Gate
from gatewatch.skeleton import Floats, Joint
from gatewatch_training.simulator.body import Build
from gatewatch_training.simulator.choreography import Motion
from gatewatch_training.simulator.scenario import Scenario
from gatewatch_training.simulator.styles import STYLES, Style, perform, pick_style

_PERSONAL_SPACE = 0.5
_OUTBOUND, _CHILDREN, _BYSTANDERS = 0.2, 0.04, 0.12
_FRAUDS: dict[AlertKind, float] = {"jump_over": 0.4, "sneak_under": 0.3, "tailgate": 0.22, "unpaid": 0.08}


@dataclass(frozen=True, slots=True)
class Truth:
    time: float
    gate: str
    direction: Direction
    behaviour: Behaviour
    child: bool
    tailgater: bool
    alert: AlertKind | None
    """What a perfect system with a fare feed would raise."""
    style: str


@dataclass(frozen=True, slots=True)
class Visitor:
    gate: Gate
    sign: int
    """+1 inbound."""
    style: Style
    child: bool
    motion: Motion
    """In the gate's frame, on the recording's clock."""
    fraud: AlertKind | None = None

    @property
    def pays(self) -> bool:
        return self.style.behaviour == "normal" and self.sign > 0 and not self.child and not self.fraud

    def to_station(self, joints: Floats) -> Floats:
        placed: Floats = joints * np.array([self.sign, self.sign, 1]) + [*self.gate.centre, 0]
        return placed

    def later(self, seconds: float) -> "Visitor":
        times, joints, tap = self.motion
        return replace(self, motion=Motion(times + seconds, joints, None if tap is None else tap + seconds))

    def truth(self) -> Truth | None:
        if self.style.behaviour is None:
            return None
        direction: Direction = "in" if self.sign > 0 else "out"
        time, tailgater = round(self.motion.crossing(), 3), self.fraud == "tailgate"
        return Truth(
            time,
            self.gate.id,
            direction,
            self.style.behaviour,
            self.child,
            tailgater,
            self.fraud,
            self.style.name,
        )


def gather(scenario: Scenario, gates: tuple[Gate, ...], rng: Generator) -> list[Visitor]:
    """Everyone who comes and goes within the scenario's time. Each waits until their lane has room."""
    lanes: list[list[Visitor]] = [[] for _ in gates]
    count = round(scenario.passages_per_minute * scenario.seconds / 60 * (1 + _BYSTANDERS))
    for arrival in np.sort(rng.uniform(0.5, max(scenario.seconds - 5, 0.5), count)):
        index = min(rng.permutation(len(gates)), key=lambda index: max(_free_at(lanes[index]), arrival))
        lane = lanes[index]
        for visitor in _party(scenario, gates[index], rng):
            start = arrival if not lane else max(arrival, lane[-1].motion.times[0] + 0.3)
            placed = _make_room(visitor.later(start), lane[-3:])
            if placed.motion.times[-1] > scenario.seconds - 0.5:
                break
            lane.append(_name_fare_fraud(placed, lane))
    return [visitor for lane in lanes for visitor in lane]


def _free_at(lane: list[Visitor]) -> float:
    return lane[-1].motion.crossing() if lane else 0.0


def _party(scenario: Scenario, gate: Gate, rng: Generator) -> list[Visitor]:
    def visitor(style: Style, sign: int, child: bool = False, fraud: AlertKind | None = None) -> Visitor:
        stature = rng.uniform(0.88, 1.08) if child else float(np.clip(rng.normal(1.7, 0.1), 1.45, 2.0))
        motion = perform(style, rng, Build.random(rng, stature), gate.barrier_height, gate.width)
        return Visitor(gate, sign, style, child, motion, fraud)

    sign = -1 if rng.random() < _OUTBOUND else 1
    if rng.random() < _BYSTANDERS / (1 + _BYSTANDERS):
        return [visitor(pick_style(rng, None), sign)]
    if rng.random() < scenario.fraud_share:
        fraud = list(_FRAUDS)[rng.choice(len(_FRAUDS), p=list(_FRAUDS.values()))]
        if fraud == "jump_over" or fraud == "sneak_under":
            return [visitor(pick_style(rng, fraud), sign, fraud=fraud)]
        leaders = [visitor(STYLES["stop_to_tap"], 1)] if fraud == "tailgate" else []
        return [*leaders, visitor(STYLES["walk"], 1, fraud=fraud)]
    if rng.random() < _CHILDREN:
        return [visitor(STYLES[str(rng.choice(["walk", "skip", "duck"]))], sign, child=True)]
    return [visitor(pick_style(rng, "normal"), sign)]


def _make_room(visitor: Visitor, ahead: list[Visitor]) -> Visitor:
    while any(_clashes(visitor, other) for other in ahead):
        visitor = visitor.later(0.15)
    return visitor


def _clashes(visitor: Visitor, ahead: Visitor) -> bool:
    """Whether they would meet, or the card would be read while the one ahead is still in the gate."""
    times, theirs = visitor.motion.times, ahead.motion
    if times[0] > theirs.times[-1]:
        return False
    if visitor.sign != ahead.sign or ahead.style.behaviour is None:
        return True
    if (visitor.motion.tap or visitor.motion.crossing()) < theirs.crossing() + (0.35 if visitor.pays else 0):
        return True
    lead = np.interp(times, theirs.times, theirs.joints[:, Joint.PELVIS, 1], right=np.inf)
    return bool((lead - visitor.motion.joints[:, Joint.PELVIS, 1]).min() < _PERSONAL_SPACE)


def _name_fare_fraud(visitor: Visitor, lane: list[Visitor]) -> Visitor:
    """Whether someone without a fare tailgates depends on who turned out to be just ahead."""
    if visitor.fraud not in ("tailgate", "unpaid"):
        return visitor
    close = any(
        other.pays and visitor.motion.crossing() - other.motion.crossing() <= 3 for other in lane[-3:]
    )
    return replace(visitor, fraud="tailgate" if close else "unpaid")
