"""Puts a survey into a site file: a new one, or one that has other cameras or this camera's old place."""

import itertools
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import ValidationError

from gatewatch.calibration.survey import Survey
from gatewatch.errors import GatewatchError, InputError
from gatewatch.settings.reading import ReadingSettings
from gatewatch.site import Site, load_site

_BETWEEN_LINES = 3.0  # Metres left on the plan between one camera's gates and the next's.


class SiteFile:
    """Edits the file's own keys, not a loaded Site, so that secrets and relative paths stay as written."""

    def __init__(self, path: Path, station: str, camera_id: str | None) -> None:
        self.path = path
        self.backup: Path | None = None
        self._old = load_site(path) if path.exists() else None
        self._document: dict[str, Any] = {"station": station, "cameras": [], "gates": []}
        if self._old:
            self._document = yaml.safe_load(path.read_bytes())
        if self._old and not camera_id:
            ids = ", ".join(camera.id for camera in self._old.cameras[:8])
            raise InputError(
                path,
                f"it exists already; give --camera a new id to add a camera, or one of its own ({ids}) "
                "to calibrate that again, or choose another file",
            )
        self.camera_id = (camera_id or "cam-1").strip()
        cameras = self._old.cameras if self._old else ()
        self._index = next((n for n, camera in enumerate(cameras) if camera.id == self.camera_id), None)
        self.reading = ReadingSettings() if self._index is None else cameras[self._index].reading

    @property
    def has_gates(self) -> bool:
        """For this camera."""
        return bool(self._old and self._old.gates_of(self.camera_id))

    def keep_gates(self, survey: Survey) -> Survey:
        """The survey moved onto the camera's gates as they stand, so that they keep their ids and fares."""
        assert self._old
        gates = self._old.gates_of(self.camera_id)
        if len(gates) != len(survey.lanes):
            raise GatewatchError(
                f"people use {len(survey.lanes)} lanes, and {self.camera_id} has {len(gates)} gates; "
                "record walks through all of them, or replace them with --new-gates"
            )
        entry = complex(*gates[0].entry)
        middle = complex(np.mean([complex(*gate.centre) for gate in gates]))
        x, y, _ = (row[3] for row in self._old.camera(self.camera_id).to_station)
        # A knock turns a camera but leaves it where it was, whichever way today's crowd walks.
        was = (complex(x, y) - middle) / entry * 1j
        if (was * survey.camera_place.conjugate()).real < 0:
            survey = survey.reversed()
        found = complex(np.mean([lane.centre for lane in survey.lanes]))
        if not survey.barrier_known:
            found = complex(found.real, survey.camera_place.imag - was.imag)
        return replace(survey.moved(entry / 1j, middle - found * entry / 1j), barrier_known=True)

    def propose_gates(self, survey: Survey, width: float | None, barrier_height: float) -> Survey:
        """Give the camera a gate a lane, clear of other cameras' gates, and move the survey with them."""
        old = zip(self._old.gates if self._old else (), self._document["gates"], strict=True)
        others = [(gate, keys) for gate, keys in old if gate.camera != self.camera_id]
        if others:
            edge = max(gate.centre[0] for gate, _ in others)
            survey = survey.moved(1, round(edge + _BETWEEN_LINES - survey.lanes[0].centre.real))
        taken = {gate.id for gate, _ in others}
        ids = (name for number in itertools.count(1) if (name := f"gate-{number}") not in taken)
        self._document["gates"] = [keys for _, keys in others] + [
            {
                "id": name,
                "camera": self.camera_id,
                "centre": _rounded([lane.centre.real, lane.centre.imag], 2),
                "entry": [0, 1],
                "width": width or found_width,
                "barrier_height": barrier_height,
            }
            for lane, found_width, name in zip(survey.lanes, survey.widths(), ids, strict=False)
        ]
        return survey

    def write(self, survey: Survey, reading: ReadingSettings) -> Site:
        """Any earlier file is kept as `backup`, since its comments do not survive."""
        cameras = self._document["cameras"]
        if self._index is None:
            self._index = len(cameras)
            cameras.append({"id": self.camera_id})
        cameras[self._index]["to_station"] = _rounded(survey.to_station, 5)
        if stated := reading.model_dump(exclude_defaults=True):
            cameras[self._index]["reading"] = stated
        try:
            site = Site.model_validate(self._document)
            if self._old:
                names = (Path(f"{self.path}.{number}.bak") for number in itertools.count(1))
                self.backup = next(name for name in names if not name.exists())
                shutil.copy2(self.path, self.backup)
            text = yaml.safe_dump(
                self._document, sort_keys=False, default_flow_style=None, allow_unicode=True
            )
            self.path.write_text(text, encoding="utf-8")
        except ValidationError as error:
            problem = error.errors()[0]
            raise GatewatchError(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
        except OSError as error:
            raise InputError(self.path, error.strerror or str(error)) from error
        return site


def _rounded(values: Any, digits: int) -> Any:
    return (np.round(values, digits) + 0.0).tolist()  # Adding zero turns -0.0 into 0.0.
