"""Running `gatewatch` as a user does."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

GATEWATCH = Path(sys.executable).with_name("gatewatch")


@contextmanager
def console(folder, *arguments):
    """Yields a client that has followed the command's link. Afterwards it has what was printed at the end."""
    with subprocess.Popen(
        [GATEWATCH, *arguments, "--no-browser"], cwd=folder, stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            address, code = next(line.strip().split("/#code=") for line in run.stdout if "#code=" in line)
            with httpx.Client(base_url=address, headers={"x-gatewatch-console": "1"}, timeout=60) as client:
                client.post("/api/session/link", json={"code": code}).raise_for_status()
                yield client
        finally:
            run.send_signal(signal.SIGINT)
        client.last_words = run.stdout.read()
    assert run.returncode == 0
