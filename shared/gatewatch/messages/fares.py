"""What gate controllers publish: plain JSON."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from gatewatch.events import Fare
from gatewatch.messages.wire import Seconds, refusing
from gatewatch.settings.section import Name

MAX_FARE_BYTES = 10_000


class FareMessage(BaseModel):
    """A validated fare, or a heartbeat: the feed is alive, and has sent every fare up to `time`."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    station: Name
    time: Seconds
    gate: Name | None = None
    id: Name | None = None
    """The controller's own, which tells two fares at one gate and time apart."""
    heartbeat: bool = False

    @field_validator("time", mode="before")
    @classmethod
    def _from_iso(cls, time: Any) -> Any:
        if not isinstance(time, str) or ":" not in time:
            return time
        moment = datetime.fromisoformat(time)
        if moment.tzinfo is None:
            raise ValueError("it names no time zone; end it with Z or an offset such as +01:00")
        return moment.timestamp()

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        # A fare with a misspelt `gate` must not pass for a heartbeat: everyone would seem not to pay.
        if self.heartbeat == (self.gate is not None):
            raise ValueError('a fare has a "gate"; a heartbeat has "heartbeat": true and no gate')
        return self

    @property
    def fare(self) -> Fare | None:
        return None if self.gate is None else Fare(self.time, self.gate)

    @property
    def key(self) -> str:
        return self.station

    def pack(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode()

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        with refusing(packed, MAX_FARE_BYTES):
            return cls.model_validate_json(packed)
