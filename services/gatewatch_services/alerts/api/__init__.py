"""The HTTP API, and the console that is built on it."""

import json
import sqlite3
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gatewatch.messages import MessageError
from gatewatch_services.alerts.api import accounts, alerts, live, station
from gatewatch_services.alerts.api.access import Anyone, Door, Problem
from gatewatch_services.alerts.service import AlertService
from gatewatch_services.alerts.store.accounts import AccountError
from gatewatch_services.alerts.store.ledger import ReviewError, UnknownAlertError

CONSOLE = Path(__file__).parents[1] / "console"
MAX_BODY_BYTES = 256_000
SAFETY_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}
STATUSES: dict[type[Exception], int] = {
    UnknownAlertError: 404,
    ReviewError: 409,
    AccountError: 409,
    MessageError: 422,
    sqlite3.OperationalError: 503,
}


def make_app(service: AlertService, door: Door) -> FastAPI:
    app = FastAPI(
        title="Gatewatch",
        version=version("gatewatch"),
        openapi_url=None,  # Served below, behind a credential. FastAPI's own docs page needs a CDN.
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": Problem}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.door = service, door
    app.add_middleware(_SafetyHeaders)
    for error, status in (STATUSES | {RequestValidationError: 422}).items():
        app.add_exception_handler(error, _refusal(status))
    for routes in (alerts, live, station, accounts):
        app.include_router(routes.router, prefix="/api")

    @app.get("/health", tags=["station"])
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/openapi.json", include_in_schema=False)
    def openapi(_: Anyone) -> dict[str, Any]:
        return app.openapi()

    # The console's files are the same at every station, and hold no data.
    @app.get("/", include_in_schema=False)
    async def console() -> FileResponse:
        return FileResponse(CONSOLE / "index.html")

    @app.get("/console/replay.js", include_in_schema=False)
    def replay_script() -> Response:
        return Response((files("gatewatch.report") / "replay.js").read_bytes(), media_type="text/javascript")

    app.mount("/console", StaticFiles(directory=CONSOLE))
    return app


def _refusal(status: int) -> Callable[[Request, Exception], Awaitable[Response]]:
    async def respond(_request: Request, error: Exception) -> Response:
        detail = str(error)
        if isinstance(error, RequestValidationError):  # Never its input, which may be a password.
            problem = error.errors()[0]
            detail = f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}"
        return Response(json.dumps({"detail": detail}), status, media_type="application/json")

    return respond


class _SafetyHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFETY_HEADERS)
            await send(message)

        await self._app(scope, receive, send_safely)
