"""The stages chained in one process: a recording in, a ruling on each passage out."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from os import PathLike
from typing import NamedTuple

from gatewatch.clips import CLIP_TIMES, Clip
from gatewatch.coverage import Coverage
from gatewatch.errors import GatewatchError
from gatewatch.events import Fare, Ruling, Sighting
from gatewatch.frames import Frames
from gatewatch.infrared import InfraredFrame, infrared_clip
from gatewatch.models.cascade import Cascade
from gatewatch.policy import Policy
from gatewatch.readers import read_fares, read_infrared, read_recording
from gatewatch.site import Camera, Site, load_site
from gatewatch.timeline import Timeline
from gatewatch.windower import Windower

Pathish = str | PathLike[str]

_INFRARED_STRIDE = 5.0  # Seconds taken at a time when there is infrared, which is too heavy to hold more of.


class Finding(NamedTuple):
    ruling: Ruling
    clip: Clip


class Analyzer:
    """One camera's windowing, inference and policy."""

    def __init__(self, site: Site, camera_id: str, cascade: Cascade, policy: Policy) -> None:
        self._windower = Windower(site, camera_id)
        self._cascade, self._policy = cascade, policy
        self._infrared: deque[InfraredFrame] = deque()
        self._clips: dict[str, Clip] = {}

    def feed(self, frames: Frames, infrared: Iterable[InfraredFrame] = ()) -> list[Finding]:
        """Take frames in the station frame. The policy must already have the fares up to `frames.until`."""
        self._infrared.extend(infrared)
        rulings = self._judge(self._windower.feed(frames)) + self._policy.advance(frames.until)
        while self._infrared and self._infrared[0].time < self._windower.needs_since:
            self._infrared.popleft()
        return self._with_clips(rulings)

    def flush(self) -> list[Finding]:
        return self._with_clips(self._judge(self._windower.flush()) + self._policy.flush())

    def _judge(self, sightings: list[Sighting]) -> list[Ruling]:
        sightings = [with_infrared(sighting, self._infrared) for sighting in sightings]
        self._clips.update((passage.id, clip) for passage, clip in sightings)
        verdicts = self._cascade.judge(sightings)
        return [ruling for verdict in verdicts for ruling in self._policy.add_verdict(verdict)]

    def _with_clips(self, rulings: list[Ruling]) -> list[Finding]:
        rulings.sort(key=lambda ruling: ruling.passage.time)
        return [Finding(ruling, self._clips.pop(ruling.passage.id)) for ruling in rulings]


def with_infrared(sighting: Sighting, frames: Iterable[InfraredFrame]) -> Sighting:
    """The sighting with those of `frames` that show its people during its clip."""
    passage, clip = sighting
    start, end = (passage.time + CLIP_TIMES[[0, -1]]).tolist()
    infrared = infrared_clip((frame for frame in frames if start <= frame.time <= end), passage.bodies)
    return Sighting(passage, replace(clip, infrared=infrared)) if infrared else sighting


def analyze(
    recording: Pathish,
    site: Site | Pathish,
    fares: Pathish | None = None,
    model: str | None = None,
    *,
    camera: str | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Iterator[Finding]:
    """Each passage in a recording, as soon as it is ruled on. Bad input raises InputError.

    `camera` says which of the site's cameras made the recording, if it has several.
    """
    site_file, site = (None, site) if isinstance(site, Site) else (site, load_site(site))
    source = _camera(site, camera)
    coverage = Coverage(site, source.id)
    runs = read_recording(recording, source.reading, on_progress)
    yield from analyze_frames(
        (coverage.note(frames.transformed(source.to_station)) for frames in runs),
        site,
        None if fares is None else read_fares(fares, [gate.id for gate in site.gates], source.reading),
        model,
        camera=source.id,
        infrared=read_infrared(recording, source.reading),
    )
    coverage.check(site_file)


def analyze_frames(
    runs: Iterable[Frames],
    site: Site,
    fares: Iterable[Fare] | None = None,
    model: str | None = None,
    *,
    camera: str | None = None,
    infrared: Iterable[InfraredFrame] = (),
) -> Iterator[Finding]:
    """`analyze` for frames that are already in the station frame. Each input is in time order."""
    policy = Policy(site, fares=fares is not None)
    analyzer = Analyzer(site, _camera(site, camera).id, Cascade.load(model), policy)
    fare_feed, pictures = Timeline(fares or ()), Timeline(infrared)
    told: set[tuple[str, str]] = set()
    for run in runs:
        for frames in run.split(_INFRARED_STRIDE, run.times[0]) if pictures.upcoming and len(run) else [run]:
            for fare in fare_feed.until(frames.until):
                policy.add_fare(fare)
            yield from analyzer.feed(frames, pictures.until(frames.until))
        for fault in policy.faults:
            if (fault.kind, fault.subject) not in told:
                told.add((fault.kind, fault.subject))
                logging.getLogger("gatewatch").warning(
                    "%s, by %.0f s: %s", fault.subject, run.until, fault.reason
                )
    if fare_feed.upcoming:  # It shows whether the feed outlived the last passages.
        policy.add_fare(fare_feed.upcoming)
    yield from analyzer.flush()


def _camera(site: Site, camera_id: str | None) -> Camera:
    ids = [camera.id for camera in site.cameras]
    if camera_id in ids or (camera_id is None and len(ids) == 1):
        return site.camera(camera_id or ids[0])
    raise GatewatchError(f"say with --camera which camera made the recording; the site has {', '.join(ids)}")
