"""Who is asking, and whether they may."""

import hashlib
import math
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from gatewatch_services.alerts.records import Account, Record, Role
from gatewatch_services.alerts.service import AlertService

CONSOLE_HEADER = "x-gatewatch-console"
LINK_SECONDS = 900
ATTEMPT_WINDOW = 300
ATTEMPTS = {"name at address": 5, "address": 30, "name": 50}
"""Failures allowed in the window. One stranger's guesses do not lock a user out at other addresses."""

Key = tuple[str, ...]


class Problem(Record):
    detail: str


class Door:
    """Limits attempts to sign in, and keeps the one-time links that do without a password."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._attempts: deque[tuple[float, set[Key]]] = deque()
        self._links: dict[str, tuple[str, float]] = {}

    def attempt(self, name: str, address: str) -> Callable[[], None]:
        """Count a failure in advance, so that guesses made at once count too. Call the result on success."""
        keys = {("name at address", name.lower(), address), ("address", address), ("name", name.lower())}
        with self._lock:
            now = time.monotonic()
            while self._attempts and self._attempts[0][0] < now - ATTEMPT_WINDOW:
                self._attempts.popleft()
            for key in keys:
                times = [when for when, counted in self._attempts if key in counted]
                if len(times) >= ATTEMPTS[key[0]]:
                    wait = math.ceil(times[0] + ATTEMPT_WINDOW - now)
                    detail = f"too many failed attempts; try again in {wait} s"
                    raise HTTPException(429, detail, {"retry-after": str(wait)})
            self._attempts.append((now, keys))
        return keys.clear

    def new_link(self, name: str) -> str:
        code = secrets.token_urlsafe(32)
        self._links[code] = name, time.monotonic() + LINK_SECONDS
        return code

    def use_link(self, code: str) -> str | None:
        name, expires = self._links.pop(code, (None, 0))
        return name if time.monotonic() < expires else None


async def _service(request: Request) -> AlertService:
    service: AlertService = request.app.state.service
    return service


Service = Annotated[AlertService, Depends(_service)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def cookie_name(service: AlertService) -> str:
    """Browsers share cookies between a host's ports, so each store has its own."""
    return f"gatewatch-{hashlib.sha256(bytes(service.store.folder.absolute())).hexdigest()[:8]}"


def refuse_other_sites(request: Request) -> None:
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise HTTPException(403, "requests from other sites are refused")


def identify(request: Request, service: AlertService, bearer: Bearer) -> Account | None:
    accounts = service.store.accounts
    if bearer:
        return accounts.by_token(bearer.credentials)
    session = request.cookies.get(cookie_name(service))
    return accounts.by_session(session) if session else None


def _one_of(*roles: Role) -> Callable[[Request, AlertService, Bearer], Account]:
    def caller(request: Request, service: Service, bearer: Bearer) -> Account:
        if (account := identify(request, service, bearer)) is None:
            raise HTTPException(401, "sign in, or give an API token", {"www-authenticate": "Bearer"})
        if not bearer:
            refuse_other_sites(request)
            # Another site's page cannot add a header without a CORS grant, and none is ever given.
            if request.method != "GET" and CONSOLE_HEADER not in request.headers:
                raise HTTPException(403, f"a change made with a session needs the header {CONSOLE_HEADER}")
        if account.role not in roles:
            raise HTTPException(403, f"this needs the role {' or '.join(roles)}")
        return account

    return caller


Anyone = Annotated[Account, Depends(_one_of("viewer", "reviewer", "admin", "controller"))]
Viewer = Annotated[Account, Depends(_one_of("viewer", "reviewer", "admin"))]
Reviewer = Annotated[Account, Depends(_one_of("reviewer", "admin"))]
Operator = Annotated[Account, Depends(_one_of("reviewer", "admin", "controller"))]
Controller = Annotated[Account, Depends(_one_of("controller", "admin"))]
Admin = Annotated[Account, Depends(_one_of("admin"))]
