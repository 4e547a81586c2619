"""Signing in; users and API tokens; the audit trail."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from pydantic import Field

from gatewatch_services.alerts.api.access import (
    Admin,
    Anyone,
    Door,
    Service,
    Viewer,
    cookie_name,
    refuse_other_sites,
)
from gatewatch_services.alerts.api.forms import Form, Limit, Seq
from gatewatch_services.alerts.records import Account, AuditEntry, Record, Role
from gatewatch_services.alerts.service import FIRST_ADMIN, AlertService
from gatewatch_services.alerts.store.accounts import NAME_PATTERN, SESSION_SECONDS, Kind
from gatewatch_services.alerts.store.ledger import Text

MIN_PASSWORD = 12

router = APIRouter(tags=["accounts"])

AccountName = Annotated[str, Path(pattern=NAME_PATTERN)]


class Credentials(Form):
    name: Text
    password: Text


class Link(Form):
    code: Text


class NewPassword(Form):
    old: Text
    new: Text = Field(min_length=MIN_PASSWORD)


class Grant(Form):
    role: Role


class Issued(Record):
    secret: str = Field(description="The password or token. It is shown only this once.")


class AuditPage(Form):
    target: Text | None = Field(None, description="An alert's id, a gate or an account.")
    before: Seq | None = Field(None, description="The last `seq` of the page before.")
    limit: Limit = 50


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _checked(request: Request, service: AlertService, name: str, password: str) -> Account:
    door: Door = request.app.state.door
    succeeded = door.attempt(name, _address(request))
    if (account := service.store.accounts.by_password(name, password)) is None:
        # Not the name: people type their passwords there.
        service.store.audit.add("unknown", "failed to sign in", detail=_address(request))
        raise HTTPException(401, "wrong name or password")
    succeeded()
    return account


def _admit(request: Request, response: Response, service: AlertService, account: Account) -> Account:
    session = service.store.accounts.open_session(account.name, _address(request))
    secure = request.url.scheme == "https"
    name = cookie_name(service)
    response.set_cookie(name, session, SESSION_SECONDS, secure=secure, httponly=True, samesite="strict")
    return account


@router.post("/session", dependencies=[Depends(refuse_other_sites)])
def sign_in(form: Credentials, request: Request, response: Response, service: Service) -> Account:
    return _admit(request, response, service, _checked(request, service, form.name, form.password))


@router.post("/session/link", dependencies=[Depends(refuse_other_sites)])
def sign_in_by_link(form: Link, request: Request, response: Response, service: Service) -> Account:
    """Use the one-time link that `gatewatch demo` and `gatewatch review` print."""
    name = request.app.state.door.use_link(form.code)
    for account in service.store.accounts.listed("users"):
        if account.name == name:
            return _admit(request, response, service, account)
    raise HTTPException(401, "that link has been used or has expired")


@router.get("/session")
def who_am_i(caller: Anyone) -> Account:
    return caller


@router.delete("/session", status_code=204)
def sign_out(_: Anyone, request: Request, response: Response, service: Service) -> None:
    service.store.accounts.close_session(request.cookies.get(cookie_name(service), ""))
    response.delete_cookie(cookie_name(service))


@router.put("/session/password")
def change_password(
    caller: Viewer, form: NewPassword, request: Request, response: Response, service: Service
) -> Account:
    """Ends the user's other sessions."""
    account = _checked(request, service, caller.name, form.old)
    service.store.accounts.set_user(account, caller.name, form.new)
    if account.name == FIRST_ADMIN.name:
        service.password_file.unlink(missing_ok=True)
    return _admit(request, response, service, account)


@router.get("/accounts/{kind}")
def list_accounts(_: Admin, kind: Kind, service: Service) -> list[Account]:
    return service.store.accounts.listed(kind)


@router.put("/accounts/{kind}/{name}")
def issue_credential(caller: Admin, kind: Kind, name: AccountName, form: Grant, service: Service) -> Issued:
    """Add a user or an API token, or replace its role and its secret."""
    return Issued(secret=service.store.accounts.issue(kind, Account(name=name, role=form.role), caller.name))


@router.delete("/accounts/{kind}/{name}", status_code=204)
def remove_account(caller: Admin, kind: Kind, name: AccountName, service: Service) -> None:
    if not service.store.accounts.remove(kind, name, caller.name):
        raise HTTPException(404, "there is no such account")


@router.get("/audit")
def audit_trail(_: Admin, page: Annotated[AuditPage, Query()], service: Service) -> list[AuditEntry]:
    """Newest first."""
    return service.store.audit.entries(page.target, page.before, page.limit)
