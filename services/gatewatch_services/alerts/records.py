"""What the API returns and the events carry."""

from datetime import UTC, datetime, tzinfo
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from gatewatch.events import AlertKind, Behaviour, Direction, GateMode

Status = Literal["new", "acknowledged", "confirmed", "dismissed", "withheld"]
Label = Literal["jump_over", "sneak_under", "tailgate", "unpaid", "normal", "exempt", "unclear"]
Role = Literal["viewer", "reviewer", "admin", "controller"]

ALERT_KINDS: tuple[AlertKind, ...] = get_args(AlertKind)
LAST_TIME = 2**37
"""Some four thousand years from 1970, which every date library can still write."""

CameraTime = Annotated[float, Field(description="Seconds on the cameras' clock: Unix time, when live.")]
UnixTime = Annotated[float, Field(description="Unix time.")]


def moment(seconds: float, zone: tzinfo | None = UTC) -> datetime:
    return datetime.fromtimestamp(min(max(seconds, 0), LAST_TIME), zone)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)


class ModelOpinion(Record):
    model: str
    votes: bool
    probabilities: dict[str, float]


class Crossing(Record):
    id: str = Field(description="The same frames always give the same id.")
    time: CameraTime
    camera: str
    gate: str
    direction: Direction
    behaviour: Behaviour
    confidence: float = Field(description="In `behaviour`, from 0 to 1.")


class StoredPassage(Crossing):
    alert: AlertKind | None
    withheld: AlertKind | None


class Alert(Crossing):
    alert: AlertKind
    status: Status
    reason: str = Field(description="A sentence for staff: why the alert was raised or withheld.")
    opinions: list[ModelOpinion]
    label: Label | None = Field(None, description="What the reviewer saw.")
    note: str | None = None
    reviewer: str | None = None
    reviewed: UnixTime | None = None


class ModeSetting(Record):
    gate: str
    mode: GateMode = "normal"
    since: UnixTime | None = None
    set_by: str | None = None


class StandingFault(Record):
    kind: str
    subject: str = Field(description="The station, gate or camera.")
    reason: str
    since: UnixTime


class Account(Record):
    name: str
    role: Role


class AuditEntry(Record):
    seq: int
    stored: UnixTime
    actor: str
    action: str
    target: str
    detail: str
