"""Searching, reviewing and exporting alerts, and their evidence."""

import base64
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Path, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from gatewatch.events import AlertKind
from gatewatch.infrared import Box, InfraredFrame
from gatewatch.report import replay_data
from gatewatch_services.alerts.api.access import Reviewer, Service, Viewer
from gatewatch_services.alerts.api.forms import Form, Limit
from gatewatch_services.alerts.records import Alert, Record, StoredPassage, UnixTime
from gatewatch_services.alerts.spreadsheet import csv_chunks
from gatewatch_services.alerts.store.ledger import Search, Span, Text

MAX_NOTE = 2000

router = APIRouter(tags=["alerts"])

AlertId = Annotated[str, Path(max_length=200)]


class Paging(Form):
    before: Text | None = Field(None, description="The id of the last item on the page before.")
    limit: Limit = 50


class AlertQuery(Search, Paging):
    pass


class PassageQuery(Span, Paging):
    pass


class ExportQuery(Search, Form):
    pass


class Remark(Form):
    note: str | None = Field(None, max_length=MAX_NOTE, description="If absent, any earlier note stays.")


class Confirmation(Remark):
    label: AlertKind | None = Field(None, description="What it really was; by default, what the alert says.")


class Dismissal(Remark):
    label: Literal["normal", "exempt", "unclear"] = "unclear"


class EvidenceSummary(Record):
    replay: dict[str, Any] | None = Field(
        description="The skeletons and the gate, as the console draws them."
    )
    infrared_expires: UnixTime | None = Field(description="Null if there is no infrared.")
    infrared_pending: bool = Field(description="Infrared may still arrive.")


class Picture(Record):
    time: float = Field(description="Seconds from the crossing.")
    box: Box = Field(description="What the image shows of the sensor: left, top, right, bottom.")
    image: str = Field(description="A data URL.")
    person: Box | None = Field(description="Round the person who crossed, if the tracker had them.")


class InfraredEvidence(Record):
    rendered: bool = Field(description="Drawn by the simulator, not seen by a camera.")
    frames: list[Picture]


@router.get("/alerts")
def search_alerts(_: Viewer, query: Annotated[AlertQuery, Query()], service: Service) -> list[Alert]:
    """Newest first."""
    return service.store.ledger.alerts(query, query.before, query.limit)


@router.get("/alerts.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
def export_alerts(
    caller: Viewer, query: Annotated[ExportQuery, Query()], service: Service
) -> StreamingResponse:
    service.store.audit.add(
        caller.name, "exported alerts", detail=query.model_dump_json(exclude_defaults=True)
    )
    chunks = csv_chunks(service.store.ledger.pages(query), service.site.alerts.timezone)
    headers = {"content-disposition": 'attachment; filename="alerts.csv"'}
    return StreamingResponse(chunks, media_type="text/csv", headers=headers)


@router.get("/passages")
def list_passages(
    _: Viewer, query: Annotated[PassageQuery, Query()], service: Service
) -> list[StoredPassage]:
    """Every crossing, newest first."""
    return service.store.ledger.passages(query, query.before, query.limit)


@router.get("/alerts/{alert_id}")
def read_alert(_: Viewer, alert_id: AlertId, service: Service) -> Alert:
    return service.store.ledger.alert(alert_id)


@router.post("/alerts/{alert_id}/acknowledge")
def acknowledge(
    caller: Reviewer,
    alert_id: AlertId,
    service: Service,
    form: Annotated[Remark, Body(default_factory=Remark)],
) -> Alert:
    """Tell colleagues that someone is on the way to the gate."""
    return service.store.ledger.review(alert_id, "acknowledged", caller.name, note=form.note)


@router.post("/alerts/{alert_id}/confirm")
def confirm(
    caller: Reviewer,
    alert_id: AlertId,
    service: Service,
    form: Annotated[Confirmation, Body(default_factory=Confirmation)],
) -> Alert:
    return service.store.ledger.review(alert_id, "confirmed", caller.name, form.label, form.note)


@router.post("/alerts/{alert_id}/dismiss")
def dismiss(
    caller: Reviewer,
    alert_id: AlertId,
    service: Service,
    form: Annotated[Dismissal, Body(default_factory=Dismissal)],
) -> Alert:
    """Only the label `normal` teaches the models anything."""
    return service.store.ledger.review(alert_id, "dismissed", caller.name, form.label, form.note)


@router.get("/alerts/{alert_id}/evidence")
def read_evidence(
    caller: Viewer, alert_id: AlertId, service: Service, replay: bool = True
) -> EvidenceSummary:
    """With `replay=false` it only says whether there is infrared, and nothing has been viewed."""
    store, drawing = service.store, None
    alert = store.ledger.alert(alert_id)
    if replay and (clip := store.evidence.skeleton(alert_id)):
        store.audit.add(caller.name, "viewed skeleton", alert_id)
        # A gate that has left the site file is drawn like the first that is still there.
        gate = next((gate for gate in service.site.gates if gate.id == alert.gate), service.site.gates[0])
        drawing = replay_data(clip, gate)
    pending = store.evidence.is_wanted(alert_id)
    expires = store.evidence.infrared_expiry(alert_id)
    return EvidenceSummary(replay=drawing, infrared_expires=expires, infrared_pending=pending and not expires)


@router.get("/alerts/{alert_id}/infrared")
def read_infrared(caller: Reviewer, alert_id: AlertId, service: Service) -> InfraredEvidence:
    """Infrared shows faces, so a viewer may not see it."""
    store = service.store
    alert, clip = store.ledger.alert(alert_id), store.evidence.with_infrared(alert_id)
    if clip is None or clip.infrared is None:
        raise HTTPException(404, "there is no infrared of this alert, or it has expired")
    store.audit.add(caller.name, "viewed infrared", alert_id)
    frames = [_picture(frame, alert.time) for frame in clip.infrared.frames]
    return InfraredEvidence(rendered=clip.infrared.rendered, frames=frames)


def _picture(frame: InfraredFrame, crossing: float) -> Picture:
    kind = "png" if frame.image.startswith(b"\x89PNG") else "jpeg"
    image = f"data:image/{kind};base64,{base64.b64encode(frame.image).decode()}"
    person = next(iter(frame.bodies.values()), None)
    return Picture(time=frame.time - crossing, box=frame.box, image=image, person=person)
