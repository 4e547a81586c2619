"""The clip store in Redis."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.client import Pipeline
from redis.retry import Retry

from gatewatch.errors import GatewatchError
from gatewatch.settings.stream import StreamSettings
from gatewatch_services.clip_store.interface import ClipStore, Fields
from gatewatch_services.runtime.service import Reachability
from gatewatch_services.runtime.tls import client_context

TIMEOUT_SECONDS = 1
PATIENCE = 10  # After a failure, Redis is left alone this many times as long as the failure took.


class RedisClipStore(ClipStore):
    """Safe across threads. Raises GatewatchError if the login is refused, but not if Redis is away."""

    def __init__(self, settings: StreamSettings) -> None:
        server, tls = settings.redis, settings.redis.tls
        super().__init__(server.infrared_seconds)
        if tls.enabled:
            client_context(tls)  # Names a file that cannot be loaded.
        self._prefix = f"{settings.prefix}gatewatch:"
        self._reachability, self._retry_at = Reachability("redis"), 0.0
        self._client = redis.Redis(
            server.host,
            server.port,
            username=server.username,
            password=server.password.get_secret_value() if server.password else None,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            # Once, at once: the connection may date from before a restart.
            retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
            ssl=tls.enabled,
            ssl_ca_certs=str(tls.authority) if tls.authority else None,
            ssl_certfile=str(tls.certificate) if tls.certificate else None,
            ssl_keyfile=str(tls.key) if tls.key else None,
        )
        try:
            self._client.ping()
        except redis.AuthenticationError as error:
            raise GatewatchError(
                f"Redis at {server.host}:{server.port} refused the login: "
                "check the username and password under stream.redis"
            ) from error
        except redis.RedisError as error:
            self._reachability.note(error)

    def _write(self, entries: Mapping[str, Fields], seconds: int) -> bool:
        commands = self._client.pipeline()  # A transaction, so that no key is left without its expiry.
        for key, fields in entries.items():
            commands.hset(self._prefix + key, mapping=fields)  # type: ignore[arg-type]
            commands.expire(self._prefix + key, seconds)
        return self._run(commands) is not None

    def _read(self, keys: Sequence[str]) -> list[Fields]:
        commands = self._client.pipeline(transaction=False)
        for key in keys:
            commands.hgetall(self._prefix + key)
        return self._run(commands) or [{} for _ in keys]

    def _delete(self, keys: Sequence[str]) -> None:
        commands = self._client.pipeline(transaction=False)
        commands.unlink(*(self._prefix + key for key in keys))
        self._run(commands)

    def _run(self, commands: Pipeline) -> list[Any] | None:
        started = time.monotonic()
        if started < self._retry_at:
            return None
        try:
            replies = commands.execute()
        except redis.RedisError as error:
            self._retry_at = started + PATIENCE * (time.monotonic() - started)
            self._reachability.note(type(error).__name__ + f": {error}"[:100])
            return None
        self._reachability.note()
        return replies
