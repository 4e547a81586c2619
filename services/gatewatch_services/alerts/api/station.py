"""The station as it stands, its counts, its gates' modes, and fares from gate controllers."""

import time
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Query
from pydantic import BeforeValidator, Field

from gatewatch.events import AlertKind, GateMode
from gatewatch.messages import FareMessage
from gatewatch.site import MAX_GATES
from gatewatch_services.alerts.api.access import Controller, Operator, Service, Viewer
from gatewatch_services.alerts.api.forms import Form
from gatewatch_services.alerts.cameras import CameraHealth
from gatewatch_services.alerts.delivery.courier import DeliveryState
from gatewatch_services.alerts.records import CameraTime, ModeSetting, Record, StandingFault, UnixTime
from gatewatch_services.alerts.store.counts import Grouping
from gatewatch_services.alerts.store.ledger import Span, Text

MAX_FARES = 1000
MAX_COUNTS = 10_000

router = APIRouter(tags=["station"])


class GateState(ModeSetting):
    camera: str
    last_passage: CameraTime | None


class StationState(Record):
    station: str
    now: UnixTime
    timezone: str | None = Field(description="Null if it is the server's own.")
    utc_offset: str = Field(description="Of the station's time now, such as +0100.")
    latest_event: int = Field(
        description="Read this first, and follow /api/events after it, to miss nothing."
    )
    unreviewed: int
    has_fares: bool
    last_fare: CameraTime | None = Field(description="The last fare or heartbeat since the service started.")
    disk_low: bool = Field(description="No evidence is being kept, to leave room for alerts.")
    gates: list[GateState]
    cameras: list[CameraHealth]
    faults: list[StandingFault]
    destinations: list[DeliveryState]


class ModeChange(Form):
    gates: list[Text] = Field(min_length=1, max_length=MAX_GATES)
    mode: GateMode


class FareReceipt(Record):
    accepted: int
    repeats: int


class SpanQuery(Span, Form):
    pass


class CountQuery(SpanQuery):
    by: list[Grouping] = Field(["gate"], min_length=1, max_length=3)


class Count(Record):
    """A dismissed alert counts under `dismissed`, and not under its kind."""

    gate: str | None = None
    hour: int | None = Field(None, description="When the station's hour began, in seconds.")
    hour_of_day: int | None = None
    passages: int
    jump_over: int
    sneak_under: int
    tailgate: int
    unpaid: int
    withheld: int
    dismissed: int


class ReviewCount(Record):
    alert: AlertKind
    confirmed: int
    dismissed: int


@router.get("/station")
def read_station(_: Viewer, service: Service) -> StationState:
    site, store = service.site, service.store
    gates = [
        GateState(
            **store.conditions.mode(gate.id).model_dump(),
            camera=gate.camera,
            last_passage=store.ledger.last_passage(gate.id),
        )
        for gate in site.gates
    ]
    return StationState(
        station=site.station,
        now=time.time(),
        timezone=site.alerts.timezone.key if site.alerts.timezone else None,
        utc_offset=datetime.now().astimezone(site.alerts.timezone).strftime("%z"),
        latest_event=store.outbox.latest(),
        unreviewed=store.ledger.unreviewed(),
        has_fares=site.alerts.fares,
        last_fare=service.referee.feed_time,
        disk_low=not store.evidence.has_room(),
        gates=gates,
        cameras=service.referee.cameras.health(),
        faults=store.conditions.faults(),
        destinations=[courier.state() for courier in service.couriers],
    )


@router.put("/modes")
def set_modes(caller: Operator, change: ModeChange, service: Service) -> list[ModeSetting]:
    """In any mode but `normal`, a gate's passages are counted and its alerts are withheld."""
    if unknown := set(change.gates) - {gate.id for gate in service.site.gates}:
        raise HTTPException(404, f"the station has no gate {min(unknown)!r}")
    return service.referee.set_modes(change.gates, change.mode, caller.name)


def _listed(body: Any) -> Any:
    return [body] if isinstance(body, dict) else body


@router.post("/fares")
def add_fares(
    _: Controller,
    messages: Annotated[list[FareMessage], Field(max_length=MAX_FARES), BeforeValidator(_listed), Body()],
    service: Service,
) -> FareReceipt:
    """One or more messages of the `fares` topic. All are stored or none is. Send again until answered."""
    if not service.site.alerts.fares:
        raise HTTPException(409, "the site file says that this station has no fare feed")
    accepted = service.referee.take_posted(messages)
    service.referee.save()
    return FareReceipt(accepted=accepted, repeats=len(messages) - accepted)


@router.get("/counts", response_model=list[Count])
def count_passages(
    _: Viewer, query: Annotated[CountQuery, Query()], service: Service
) -> list[dict[str, Any]]:
    """Totals over every hour that overlaps the span. Give `by` twice for a table, such as gate by hour."""
    totals = service.store.counts.totals(query.by, query.since, query.until, query.gate, MAX_COUNTS + 1)
    if len(totals) > MAX_COUNTS:
        raise HTTPException(422, f"that is more than {MAX_COUNTS:,} rows; ask for a shorter span")
    return totals


@router.get("/counts/reviews", response_model=list[ReviewCount])
def count_reviews(_: Viewer, span: Annotated[SpanQuery, Query()], service: Service) -> list[dict[str, Any]]:
    """How many reviewed alerts of each kind were right."""
    return service.store.counts.reviews(span.since, span.until, span.gate)
