"""Runs services as child processes that stop together."""

import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence

import structlog

from gatewatch.errors import GatewatchError
from gatewatch_services.runtime.logs import configure_logs
from gatewatch_services.runtime.service import stop_on_signals

SETTLED_SECONDS = 60
"""A service that fails sooner than this is set up wrongly, and starting it again would not help."""
STOP_SECONDS = 30

log = structlog.get_logger(__name__)


def supervise(commands: Mapping[str, Sequence[str]]) -> None:
    """Each service's arguments to `gatewatch`, upstream first. Returns after SIGTERM or SIGINT."""
    configure_logs("up")
    stop_on_signals(stopping := threading.Event())
    children: dict[str, subprocess.Popen[bytes]] = {}
    started: dict[str, float] = {}

    def start(name: str) -> None:
        # In a group of its own, so that Ctrl-C reaches only this process, which stops them in order.
        command = [sys.executable, "-m", "gatewatch_services", *commands[name]]
        children[name] = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
        started[name] = time.monotonic()

    try:
        for name in commands:
            start(name)
        while not stopping.wait(0.5):
            for name, child in children.items():
                if (code := child.poll()) is None:
                    continue
                if time.monotonic() - started[name] < SETTLED_SECONDS:
                    raise GatewatchError(f"{name} exited with status {code}; its message is above")
                log.error("starting a service again", name=name, status=code)
                start(name)
    finally:
        for child in children.values():
            child.terminate()
            try:
                child.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()
