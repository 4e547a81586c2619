"""A station's own examples: a folder for each class, or a recording with a table of labelled times."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from gatewatch.analysis import Finding, analyze
from gatewatch.clips import Clip
from gatewatch.errors import GatewatchError, InputError
from gatewatch.events import BEHAVIOURS
from gatewatch.infrared import infrared_clip
from gatewatch.readers import read_infrared
from gatewatch.readers.labels import read_labels
from gatewatch.site import load_site
from gatewatch.skeleton import Floats
from gatewatch_training.datasets import DataSet, Example
from gatewatch_training.datasets.kinect import upright_clip
from gatewatch_training.datasets.trimmed import read_tracks

NEAREST = 1.0
"""Seconds by which a labelled time may miss its crossing."""
NOT_CLIPS = (".avi", ".mp4", ".md", ".db", ".ini")


def read_class_folders(folder: Path, site: Path | None, camera: str | None) -> DataSet:
    """`<class>/<clip>` or `<class>/<person>/<clip>`. A clip is a `.clip` file or a short recording.

    With a site, each recording gives its one passage. Without, it is taken whole, in the camera's axes.
    """
    if site:
        load_site(site)  # A fault in it is no fault of each clip's.
    examples, skipped, passages = [], [], set()
    for path in sorted(folder.glob("*/**/*")):
        label, *within = parts = path.relative_to(folder).parts
        if path.is_dir() or path.suffix.lower() in NOT_CLIPS or any(p.startswith((".", "__")) for p in parts):
            continue
        packed = path.suffix.lower() == ".clip"
        try:
            clip = _only_passage(path, site, camera) if site and not packed else read_clip(path)
        except InputError as error:
            skipped.append(str(error))
            continue
        passages.add(packed or site is not None)
        examples.append(Example(clip, _spelt(label), within[0] if len(within) > 1 else "/".join(parts)))
    if len(passages) > 1:
        raise InputError(folder, "this mixes .clip files with recordings, so the recordings need --site")
    return DataSet(examples, f"The user's own, from {folder.resolve().name}.", skipped, all(passages))


def read_labelled_recording(recording: Path, labels: Path, site: Path, camera: str | None) -> DataSet:
    """Each label goes to the crossing nearest its time. Passages with no label are left out."""
    station = load_site(site)
    findings = list(analyze(recording, station, camera=camera))
    reading = station.camera(camera or station.cameras[0].id).reading
    times = np.array([finding.ruling.passage.time for finding in findings])
    examples: dict[str, Example] = {}
    lines: dict[str, int] = {}
    skipped = []
    for label in read_labels(labels, [gate.id for gate in station.gates], reading):
        near = list(_near(findings, np.abs(times - label.time), label.gate))
        if not near:
            skipped.append(
                str(InputError(labels, f"nobody crosses within {NEAREST:g} s of this", label.line))
            )
            continue
        if len({finding.ruling.passage.gate for finding in near}) > 1:
            raise InputError(labels, "people cross several gates at this time; say which gate", label.line)
        passage = near[0].ruling.passage.id
        if passage in examples and examples[passage].label != _spelt(label.label):
            raise InputError(labels, f"line {lines[passage]} gives this passage another label", label.line)
        examples[passage] = Example(near[0].clip, _spelt(label.label), label.person or passage)
        lines[passage] = label.line
    return DataSet(list(examples.values()), f"The user's own, from {recording.name}.", skipped)


def read_clip(path: Path) -> Clip:
    """A `.clip` file, or the whole of a short recording."""
    if path.suffix.lower() != ".clip":
        tracks, joint_names = read_tracks(path)
        clip = upright_clip(list(tracks.values()), joint_names)
        return replace(clip, infrared=infrared_clip(read_infrared(path), tracks))
    try:
        return Clip.unpack(path.read_bytes())
    except (OSError, GatewatchError) as error:
        raise InputError(path, str(error)) from error


def _near(findings: list[Finding], gaps: Floats, gate: str | None) -> Iterator[Finding]:
    for index in sorted(np.flatnonzero(gaps <= NEAREST), key=gaps.__getitem__):
        if gate in (None, findings[index].ruling.passage.gate):
            yield findings[index]


def _only_passage(path: Path, site: Path, camera: str | None) -> Clip:
    clips = [finding.clip for finding in analyze(path, site, camera=camera)]
    if len(clips) != 1:
        raise InputError(path, f"it shows {len(clips)} crossings, and a class's clip must show one")
    return clips[0]


def _spelt(label: str) -> str:
    """`Jump over` is `jump_over`. Other classes keep their spelling."""
    plain = re.sub(r"[\s_-]+", "_", label.strip().casefold())
    return plain if plain in BEHAVIOURS else label.strip()
