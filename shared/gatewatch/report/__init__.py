"""What a run found, for people: counts by gate, and a page that replays each alert."""

import json
import math
from collections import Counter
from dataclasses import replace
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING, Any

from gatewatch.clips import CROSSING_FRAME, Clip
from gatewatch.site import Gate, Site
from gatewatch.skeleton import BONES, CORE_JOINTS, Floats

if TYPE_CHECKING:
    from gatewatch.analysis import Finding

MAX_REPLAYS = 2000
"""Of alerts, and again of withheld ones: about 20 MB of page each. Those past it are counted only."""


def replay_data(clip: Clip, gate: Gate) -> dict[str, Any]:
    """What replay.js draws. Joints are whole centimetres, or null where unseen."""
    return {
        "rate": clip.rate,
        "crossing": CROSSING_FRAME,
        "width": gate.width,
        "barrier": clip.barrier_height,
        "bones": [[int(parent), int(child)] for parent, child in BONES],
        "person": _centimetres(clip.person),
        "other": None if clip.other is None else _centimetres(clip.other),
    }


def _centimetres(track: Floats) -> list[list[list[int] | None]]:
    core = track[:, : len(CORE_JOINTS)]
    return [
        [list(map(round, joint)) if math.isfinite(sum(joint)) else None for joint in pose]
        for pose in (100 * core).tolist()
    ]


class Report:
    """Collects findings. Its memory is bounded, however many there are."""

    def __init__(self, site: Site, keep: int = MAX_REPLAYS) -> None:
        self.site, self._keep = site, keep
        self.counts = {gate.id: Counter[str]() for gate in site.gates}
        """For each gate: `in`, `out`, each kind of alert, and `withheld`."""
        self.alerts: list[Finding] = []
        self.withheld: list[Finding] = []

    def add(self, finding: "Finding") -> None:
        ruling = finding.ruling
        counts = self.counts[ruling.passage.gate]
        counts[ruling.passage.direction] += 1
        if ruling.alert or ruling.withheld:
            counts[ruling.alert or "withheld"] += 1
            kept = self.alerts if ruling.alert else self.withheld
            if len(kept) < self._keep:
                kept.append(finding._replace(clip=replace(finding.clip, infrared=None)))

    def html(self) -> str:
        """One page that needs no other file and no network."""
        findings = sorted(self.alerts + self.withheld, key=lambda finding: finding.ruling.passage.time)
        data = {
            "station": self.site.station,
            "gates": list(self.counts.items()),
            "findings": [
                ruling.as_json() | {"replay": replay_data(clip, self.site.gate(ruling.passage.gate))}
                for ruling, clip in findings
            ],
        }
        assets = files(__name__)
        return Template(assets.joinpath("report.html").read_text("utf-8")).substitute(
            # With no "<" left in it, no name can end the script element that holds the data.
            data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
            script="".join(assets.joinpath(name).read_text("utf-8") for name in ("replay.js", "report.js")),
        )
