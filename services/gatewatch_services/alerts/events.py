"""What the service tells the world, as CloudEvents 1.0 in the JSON format."""

import time
import uuid
from datetime import datetime
from typing import Any, Literal
from urllib.parse import quote

from pydantic import Field

from gatewatch.settings.alerting import Subject
from gatewatch_services.alerts.records import Alert, ModeSetting, Record, StandingFault, moment

CONTENT_TYPE = "application/cloudevents+json"

EventType = Literal[
    "gatewatch.alert.raised",
    "gatewatch.alert.reviewed",
    "gatewatch.alert.withheld",
    "gatewatch.alert.test",
    "gatewatch.gate.mode_changed",
    "gatewatch.fault.raised",
    "gatewatch.fault.cleared",
]
EventData = Alert | ModeSetting | StandingFault

SUBJECTS: dict[EventType, Subject] = {
    "gatewatch.alert.raised": "alert",
    "gatewatch.alert.reviewed": "review",
    "gatewatch.alert.withheld": "withheld",
    "gatewatch.alert.test": "alert",
    "gatewatch.gate.mode_changed": "mode",
    "gatewatch.fault.raised": "fault",
    "gatewatch.fault.cleared": "fault",
}


class Event(Record):
    """A Gatewatch event. Later releases may add keys and types."""

    specversion: Literal["1.0"] = "1.0"
    id: str = Field(description="The same on every delivery. For a raised alert, it is the passage's id.")
    source: str = Field(description="/gatewatch/<station>, percent-encoded.")
    type: EventType
    time: datetime = Field(description="The crossing, for an alert raised or withheld.")
    station: str
    datacontenttype: Literal["application/json"] = "application/json"
    data: EventData


def make_event(station: str, event_type: EventType, data: EventData) -> Event:
    if isinstance(data, Alert) and event_type != "gatewatch.alert.reviewed":
        event_id, seconds = data.id, data.time
    else:
        event_id, seconds = uuid.uuid4().hex, time.time()
    source = f"/gatewatch/{quote(station, safe='')}"
    return Event(
        id=event_id, source=source, type=event_type, time=moment(seconds), station=station, data=data
    )


def trial_event(station: str, camera: str, gate: str) -> Event:
    """Shaped like a real alert, so that it exercises the receiver, but of a type of its own."""
    alert = Alert(
        id=f"test-{uuid.uuid4().hex}",
        time=time.time(),
        camera=camera,
        gate=gate,
        direction="in",
        behaviour="jump_over",
        confidence=1,
        alert="jump_over",
        status="new",
        reason="This is a test. Nobody crossed the gate.",
        opinions=[],
    )
    return make_event(station, "gatewatch.alert.test", alert)


def event_schema() -> dict[str, Any]:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **Event.model_json_schema(mode="serialization")}
