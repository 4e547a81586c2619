"""What the stages hand on: a passage is found, the models give a verdict, the policy makes a ruling."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from gatewatch.clips import Clip

Direction = Literal["in", "out"]
Behaviour = Literal["normal", "jump_over", "sneak_under"]
AlertKind = Literal["jump_over", "sneak_under", "tailgate", "unpaid"]
GateMode = Literal["normal", "open", "emergency", "maintenance"]

BEHAVIOURS: tuple[Behaviour, ...] = get_args(Behaviour)


@dataclass(frozen=True, slots=True)
class Fare:
    time: float
    gate: str


@dataclass(frozen=True, slots=True)
class Measures:
    """What plain geometry says of the person. Metres; None where too little was seen."""

    stature: float | None = None
    seen: float = 0.0
    """The share of frames round the crossing in which the trunk was seen."""
    pelvis_height: float | None = None
    """The pelvis at its highest over the barrier."""
    head_height: float | None = None
    """The upper body's highest joint, at its lowest by the barrier."""
    seated: bool = False
    """Rolled through sitting upright, as in a wheelchair."""


@dataclass(frozen=True, slots=True)
class Passage:
    """One person crossing one gate once."""

    id: str
    """The same frames always give the same id."""
    time: float
    """The moment of crossing."""
    camera: str
    gate: str
    direction: Direction
    bodies: tuple[str, ...]
    """The tracker's ids for the people in the clip; first, this person's at the crossing."""
    measures: Measures
    camera_fault: str | None = None
    """Why the camera could not be trusted at the time, if so."""


class Sighting(NamedTuple):
    passage: Passage
    clip: Clip


@dataclass(frozen=True, slots=True)
class Opinion:
    """One model's reading of a clip."""

    model: str
    probabilities: dict[str, float]
    votes: bool = True


@dataclass(frozen=True, slots=True)
class Verdict:
    passage: Passage
    behaviour: Behaviour
    confidence: float
    opinions: tuple[Opinion, ...]
    """Empty if no model could read the clip; the passage is then counted as normal with confidence 0."""


@dataclass(frozen=True, slots=True)
class Ruling:
    verdict: Verdict
    alert: AlertKind | None = None
    withheld: AlertKind | None = None
    """The alert that would have been raised but for `reason`."""
    reason: str | None = None
    """A sentence for staff, given with every alert and every alert withheld."""

    @property
    def passage(self) -> Passage:
        return self.verdict.passage

    def as_json(self) -> dict[str, Any]:
        passage, verdict = self.passage, self.verdict
        return {
            "id": passage.id,
            "time": round(passage.time, 3),
            "gate": passage.gate,
            "direction": passage.direction,
            "behaviour": verdict.behaviour,
            "confidence": round(verdict.confidence, 4),
            "alert": self.alert,
            "withheld": self.withheld,
            "reason": self.reason,
            "camera": passage.camera,
            "opinions": [
                {
                    "model": opinion.model,
                    "votes": opinion.votes,
                    "probabilities": {name: round(p, 4) for name, p in opinion.probabilities.items()},
                }
                for opinion in verdict.opinions
            ],
        }


@dataclass(frozen=True, slots=True)
class Fault:
    """A problem for the operator, during which the alerts that it would spoil are withheld."""

    kind: Literal["fare_feed_silent", "gate_without_fares", "camera_moved"]
    subject: str
    """The station, gate or camera."""
    reason: str
