"""Notices a site file that does not belong to a recording, which would otherwise just count nobody."""

import logging
from os import PathLike

import numpy as np

from gatewatch.errors import GatewatchError, InputError
from gatewatch.frames import Frames
from gatewatch.settings.yaml_file import line_in
from gatewatch.site import Site
from gatewatch.skeleton import Joint

NEAR = 1.5
OUT_OF_SIGHT = 5.0
"""A depth camera that sees people this far from a gate cannot be watching that gate."""


class Coverage:
    """How close anyone has come to each of a camera's gates."""

    def __init__(self, site: Site, camera_id: str) -> None:
        self._site, self._gates = site, site.gates_of(camera_id)
        self._centres = np.array([gate.centre for gate in self._gates]).reshape(-1, 1, 2)
        self._closest = np.full(len(self._gates), np.inf)

    def note(self, frames: Frames) -> Frames:
        """Take frames in the station frame, and pass them on."""
        distances = np.linalg.norm(frames.joints[:, Joint.NECK, :2] - self._centres, axis=-1)
        self._closest = np.fmin(self._closest, np.fmin.reduce(distances, axis=1, initial=np.inf))
        return frames

    def check(self, site_file: str | PathLike[str] | None) -> None:
        """Raise for a gate that cannot be where the site says; only log one that may just have been idle."""
        for gate, closest in zip(self._gates, self._closest, strict=True):
            if not NEAR < closest < np.inf:
                continue
            cause = (
                f"nobody came within {closest:.1f} m of gate {gate.id!r}; "
                "check its centre and the camera's to_station"
            )
            error = GatewatchError(cause)
            if site_file is not None:
                error = InputError(
                    site_file, cause, line_in(site_file, ("gates", self._site.gates.index(gate)))
                )
            if closest > OUT_OF_SIGHT or self._closest.min() > NEAR:
                raise error
            logging.getLogger("gatewatch").warning("%s", error)
