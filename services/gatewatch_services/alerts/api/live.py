"""The stream of events, as server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from gatewatch_services.alerts.api.access import Anyone, Bearer, Service, Viewer, identify
from gatewatch_services.alerts.api.forms import Seq
from gatewatch_services.alerts.events import event_schema

MAX_STREAMS = 500
PAGE = 200
RECHECK_SECONDS = 5.0

router = APIRouter(tags=["events"])


def _has_room(_: Viewer, service: Service) -> None:
    if len(service.store.outbox.listeners) >= MAX_STREAMS:
        raise HTTPException(429, f"the limit of {MAX_STREAMS} open streams has been reached")


@router.get("/events", response_class=EventSourceResponse, dependencies=[Depends(_has_room)])
async def stream_events(
    request: Request,
    service: Service,
    bearer: Bearer,
    after: Annotated[Seq | None, Query(description="Start after this event; by default, from now.")] = None,
    follow: Annotated[bool, Query(description="If false, end on reaching the newest event.")] = True,
    last_event_id: Annotated[
        Seq | None, Header(description="Sent on reconnecting. Overrides `after`.")
    ] = None,
) -> AsyncIterator[ServerSentEvent]:
    """Every event, as a CloudEvent, with its place in the log as the SSE id."""
    outbox, loop, news = service.store.outbox, asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        with suppress(RuntimeError):  # The server has just stopped.
            loop.call_soon_threadsafe(news.set)

    outbox.listeners.add(wake)
    try:
        latest = await run_in_threadpool(outbox.latest)
        seq = min(latest, next((start for start in (last_event_id, after) if start is not None), latest))
        yield ServerSentEvent(id=str(seq), retry=1000)
        while not service.stopping.is_set():
            if await run_in_threadpool(identify, request, service, bearer) is None:
                return  # The credential has been withdrawn.
            for event in (events := await run_in_threadpool(outbox.after, seq, PAGE)):
                seq = event.seq
                yield ServerSentEvent(id=str(seq), raw_data=event.body)
            if len(events) == PAGE:
                continue
            if not follow:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(news.wait(), RECHECK_SECONDS)
            news.clear()
    finally:
        outbox.listeners.discard(wake)


@router.get("/events/schema")
def read_event_schema(_: Anyone) -> dict[str, Any]:
    """The JSON Schema of every event, whichever way it is delivered."""
    return event_schema()
