"""A simulated station, and the stages of ingest, windowing and inference, in one process."""

import itertools
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from gatewatch.clips import Clip
from gatewatch.events import Passage, Sighting
from gatewatch.frames import Frames
from gatewatch.infrared import InfraredFrame
from gatewatch.messages import CameraStatus, FareMessage, InfraredMessage, VerdictMessage
from gatewatch.models.cascade import Cascade
from gatewatch.settings.source import InfraredSettings
from gatewatch.timeline import Timeline
from gatewatch.windower import Windower
from gatewatch_services.alerts.referee import Referee
from gatewatch_services.alerts.store.ledger import Ledger, Search
from gatewatch_services.clip_store import MemoryClipStore
from gatewatch_training.simulator import Scenario, Simulation, simulate
from gatewatch_training.simulator.infrared import InfraredView

STEP = 0.2
LIVE = Scenario(seconds=90, passages_per_minute=30, fraud_share=0.2, faults=0.3)
"""Far more fraud than any real station has, so that nobody waits long for an alert."""
SPELL = 30
"""Seconds simulated from each of the past hours, so that the charts are not empty."""
RUSH = 60
"""Seconds simulated just before the console opens, so that there are alerts to review."""
BUSYNESS = (0, 0, 0, 0, 0, 10, 26, 50, 60, 40, 24, 24, 30, 28, 24, 30, 46, 60, 54, 36, 26, 22, 16, 10)
"""Passages a minute, by the hour of the day."""


class DemoStation:
    def __init__(self) -> None:
        self.site = LIVE.site().model_copy(update={"station": "Simulated station"})
        self._camera, self._cascade = self.site.cameras[0], Cascade.load()
        self._windower = Windower(self.site, self._camera.id)
        self._view = InfraredView(self._camera.to_station, self.site.gates)
        self._clips = MemoryClipStore()

    def with_infrared(self, passage: Passage, clip: Clip) -> Clip:
        return self._clips.with_infrared(self.site.station, passage, clip)

    def play_history(self, referee: Referee, ledger: Ledger) -> None:
        """The past day, reviewed, and then the moments before now, whose alerts still have their infrared."""
        now = time.time()
        for hours_ago in range(23, 0, -1):
            start = now - hours_ago * 3600
            if rate := BUSYNESS[time.localtime(start).tm_hour]:
                scenario = replace(LIVE, seconds=SPELL, seed=1000 + hours_ago, passages_per_minute=rate)
                simulation = simulate(replace(scenario, fraud_share=0.1))
                list(self._play(referee, simulation, start, filmed=False))
                _review(ledger, simulation, start)
        rush = simulate(replace(LIVE, seconds=RUSH, fraud_share=0.4))
        list(self._play(referee, rush, time.time() - RUSH))

    def play_live(self, referee: Referee, stopping: threading.Event) -> None:
        for seed in itertools.count(1):
            for due in self._play(referee, simulate(replace(LIVE, seed=seed)), time.time(), step=STEP):
                if stopping.wait(due - time.time()):
                    return

    def _play(
        self, referee: Referee, simulation: Simulation, start: float, step: float = SPELL, filmed: bool = True
    ) -> Iterator[float]:
        """Yields the time that each step reaches, before taking it."""
        station = self.site.station
        tracked = simulation.frames.transformed(self._camera.to_station).shifted(start)
        film = self._view.film(simulation.true_frames.shifted(start), InfraredSettings(), tracked=tracked)
        fares, pictures = Timeline(simulation.fares), Timeline(film if filmed else ())
        for frames in tracked.split(step, start):
            yield frames.until
            for fare in fares.until(frames.until - start):
                referee.take(FareMessage(station=station, time=start + fare.time, gate=fare.gate))
            referee.take(FareMessage(station=station, time=frames.until, heartbeat=True))
            self._judge(referee, frames, tuple(pictures.until(frames.until)))
            referee.take(
                CameraStatus(station, self._camera.id, frames.until, frames.until, live=step == STEP)
            )
            referee.advance()
            referee.save()

    def _judge(self, referee: Referee, frames: Frames, pictures: tuple[InfraredFrame, ...]) -> None:
        station = self.site.station
        if pictures:
            self._clips.add_infrared([InfraredMessage(station, self._camera.id, "demo", 0, pictures)])
        found = self._windower.feed(frames)
        sightings = [Sighting(passage, self.with_infrared(passage, clip)) for passage, clip in found]
        for (passage, clip), verdict in zip(found, self._cascade.judge(sightings), strict=True):
            referee.take(VerdictMessage(station, verdict, clip, passage.time))


def _review(ledger: Ledger, simulation: Simulation, start: float) -> None:
    """The simulator knows what each person did, so the chart of right alerts shows a real count."""
    for alert in ledger.alerts(Search(status=["new"], since=start)):
        people = [truth for truth in simulation.truth if truth.gate == alert.gate]
        truth = min(people, key=lambda truth: abs(start + truth.time - alert.time), default=None)
        fraud = truth.alert if truth else None
        ledger.review(alert.id, "confirmed" if fraud else "dismissed", "simulator", fraud or "normal")
