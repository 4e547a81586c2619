"""Runs a camera's SDK in a process of its own, where a crash or a hang in native code harms no other."""

import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from multiprocessing.connection import Connection

from gatewatch.errors import GatewatchError
from gatewatch.settings.source import DeviceSettings
from gatewatch_services.ingest.packer import Batch, Packer, Sink
from gatewatch_services.ingest.plans import Plan
from gatewatch_services.ingest.sources import open_source

FIRST_RETRY, LAST_RETRY = 1.0, 30.0
HEALTHY_AFTER = 60.0
"""Seconds of work after which a failure counts as the first."""
CLOSING_SECONDS = 3.0


class Device:
    """Keeps one camera running until `stop`, and hands its batches to `sink` on a thread of its own."""

    def __init__(self, plan: Plan, settings: DeviceSettings, sink: Sink) -> None:
        self._plan, self._settings, self._sink = plan, settings, sink
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_running, name=plan.camera.id, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def wait(self) -> None:
        self._thread.join()

    def _keep_running(self) -> None:
        delay = FIRST_RETRY
        while not self._stopping.is_set():
            first = None
            try:
                with closing(self._batches()) as batches:
                    for batch in batches:
                        first = first or time.monotonic()
                        self._sink.deliver(batch)
            except (GatewatchError, OSError) as error:
                if first and time.monotonic() - first > HEALTHY_AFTER:
                    delay = FIRST_RETRY
                self._sink.fail(str(error))
                self._stopping.wait(delay)
                delay = min(2 * delay, LAST_RETRY)

    def _batches(self) -> Generator[Batch, None, None]:
        """Ends quietly only when stopping."""
        context = multiprocessing.get_context("spawn")
        pipe, childs_end = context.Pipe(duplex=False)
        child = context.Process(target=_read_camera, args=(self._plan, self._settings, childs_end))
        with pipe:
            with childs_end:
                child.start()
            try:
                yield from self._received(pipe)
            except EOFError:
                child.join(CLOSING_SECONDS)
                if not self._stopping.is_set():
                    raise GatewatchError(f"its process ended with status {child.exitcode}") from None
            finally:
                child.terminate()
                child.join(CLOSING_SECONDS)
                child.kill()
                child.join()

    def _received(self, pipe: Connection) -> Iterator[Batch]:
        patience, heard = self._settings.open_timeout, time.monotonic()
        while not self._stopping.is_set():
            if pipe.poll(0.2):
                if isinstance(message := pipe.recv(), str):
                    raise GatewatchError(message)
                yield message
                patience, heard = self._settings.frame_timeout, time.monotonic()
            elif time.monotonic() - heard > patience:
                raise GatewatchError(f"it gave no frame for {patience:g} s")


def _read_camera(plan: Plan, settings: DeviceSettings, pipe: Connection) -> None:
    """The child: sends batches, then the reason why there are no more."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends the child.
    signal.signal(signal.SIGTERM, _unwind)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    packer = Packer(plan)
    try:
        for capture in open_source(settings):
            if batch := packer.add(capture, time.time()):
                pipe.send(batch)
        reason = "it stopped giving frames"
    except _Terminated:
        return
    except (GatewatchError, OSError) as error:
        reason = str(error)
    except Exception as error:
        traceback.print_exc()
        reason = repr(error)
    # The parent ends the child on hearing the reason; by now the camera is closed, so that may be abrupt.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with suppress(OSError):
        if batch := packer.flush():
            pipe.send(batch)
        pipe.send(reason)


class _Terminated(BaseException):
    """Lets the source's `finally` close its camera."""


def _unwind(*_: object) -> None:
    raise _Terminated


def _die_with_parent() -> None:
    """An orphan would hold the camera, so that the restarted service could not open it."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
