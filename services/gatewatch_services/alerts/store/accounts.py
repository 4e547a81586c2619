"""Users, API tokens and sessions. No secret is stored as it was given."""

import hashlib
import hmac
import re
import secrets
import time
from typing import Literal

from gatewatch.errors import GatewatchError
from gatewatch_services.alerts.records import Account
from gatewatch_services.alerts.store.audit import Audit
from gatewatch_services.alerts.store.database import Database

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$"
SESSION_SECONDS = 12 * 3600
TOKEN_PREFIX = "gw_"

Kind = Literal["users", "tokens"]


class AccountError(GatewatchError):
    pass


def _stretch(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=2)


def _digest(secret: str) -> bytes:
    """Enough for a token or a session, which is 256 random bits and cannot be guessed."""
    return hashlib.sha256(secret.encode()).digest()


class Accounts:
    def __init__(self, database: Database, audit: Audit) -> None:
        self._database, self._audit = database, audit

    def listed(self, kind: Kind) -> list[Account]:
        return [Account(**row) for row in self._database.rows(f"SELECT name, role FROM {kind} ORDER BY name")]

    def issue(self, kind: Kind, account: Account, actor: str) -> str:
        """A new password or token."""
        if not re.fullmatch(NAME_PATTERN, account.name):
            raise AccountError("a name has up to 64 letters, digits and . _ @ -, and starts with no sign")
        if kind == "users" and account.role == "controller":
            raise AccountError("a controller is a machine: give it a token")
        return self.set_user(account, actor) if kind == "users" else self.add_token(account, actor)

    def set_user(self, account: Account, actor: str, password: str | None = None) -> str:
        """Add or replace a user, and end their sessions. Returns the password, made here if none is given."""
        password, salt = password or secrets.token_urlsafe(15), secrets.token_bytes(16)
        row = account.name, account.role, salt, _stretch(password, salt)
        with self._database.transaction() as sql:
            was_admin = sql.execute("DELETE FROM users WHERE name = ? RETURNING role", row[:1]).fetchall()
            sql.execute("INSERT INTO users VALUES (?, ?, ?, ?)", row)
            if was_admin:
                self._require_an_admin()
            self._audit.add(actor, "set password", account.name, account.role)
        return password

    def add_token(self, account: Account, actor: str) -> str:
        """Returns the token, which cannot be read again. An older token of that name stops working."""
        token = TOKEN_PREFIX + secrets.token_urlsafe(32)
        with self._database.transaction() as sql:
            sql.execute("REPLACE INTO tokens VALUES (?, ?, ?)", (account.name, account.role, _digest(token)))
            self._audit.add(actor, "issued token", account.name, account.role)
        return token

    def remove(self, kind: Kind, name: str, actor: str) -> bool:
        with self._database.transaction() as sql:
            if not sql.execute(f"DELETE FROM {kind} WHERE name = ?", (name,)).rowcount:
                return False
            if kind == "users":
                self._require_an_admin()
            self._audit.add(actor, f"removed {kind.removesuffix('s')}", name)
        return True

    def _require_an_admin(self) -> None:
        with self._database.transaction() as sql:
            if not sql.execute("SELECT 1 FROM users WHERE role = 'admin'").fetchone():
                raise AccountError("that would leave the station with no admin")

    def by_password(self, name: str, password: str) -> Account | None:
        row = self._database.row("SELECT * FROM users WHERE name = ?", (name,))
        # An unknown name costs the same work, so that timing does not show who has an account.
        stretched = _stretch(password, row["salt"] if row else bytes(16))
        return Account(**row) if row and hmac.compare_digest(stretched, row["hash"]) else None

    def by_token(self, token: str) -> Account | None:
        row = self._database.row("SELECT name, role FROM tokens WHERE hash = ?", (_digest(token),))
        return Account(name=f"token:{row['name']}", role=row["role"]) if row else None

    def by_session(self, session: str) -> Account | None:
        query = (
            "SELECT name, role FROM sessions JOIN users USING (name) WHERE sessions.hash = ? AND expires > ?"
        )
        row = self._database.row(query, (_digest(session), time.time()))
        return Account(**row) if row else None

    def open_session(self, name: str, address: str) -> str:
        session, now = secrets.token_urlsafe(32), time.time()
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM sessions WHERE expires <= ?", (now,))
            sql.execute(
                "INSERT INTO sessions VALUES (?, ?, ?)", (_digest(session), name, now + SESSION_SECONDS)
            )
            self._audit.add(name, "signed in", detail=address)
        return session

    def close_session(self, session: str) -> None:
        self._database.write("DELETE FROM sessions WHERE hash = ?", (_digest(session),))
