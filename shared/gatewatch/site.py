"""The site file: one station's cameras, gates and settings."""

import math
from os import PathLike
from typing import Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from gatewatch.settings.alerting import AlertSettings
from gatewatch.settings.policy import PolicySettings
from gatewatch.settings.reading import ReadingSettings
from gatewatch.settings.section import Name, Section
from gatewatch.settings.source import IngestSettings, SourceSettings
from gatewatch.settings.stream import StreamSettings
from gatewatch.settings.yaml_file import SettingError, load_yaml

Row = tuple[float, float, float, float]

ROTATION_TOLERANCE = 0.02  # Lets through a matrix written to two decimals.
MAX_CAMERAS = 1000
MAX_GATES = 5000


class Camera(Section):
    id: Name
    to_station: tuple[Row, Row, Row] = Field(description="3x4: camera metres to the station frame.")
    reading: ReadingSettings = Field(default_factory=ReadingSettings)
    source: SourceSettings | None = None

    @field_validator("to_station")
    @classmethod
    def _is_rigid(cls, matrix: tuple[Row, Row, Row]) -> tuple[Row, Row, Row]:
        rotation = np.array(matrix)[:, :3]
        if np.abs(rotation).max() > 2 or np.abs(rotation @ rotation.T - np.eye(3)).max() > ROTATION_TOLERANCE:
            raise ValueError("its first three columns are no rotation: they scale or shear")
        if np.linalg.det(rotation) < 0:
            raise ValueError("its first three columns are no rotation: they mirror, so check the axes' signs")
        if abs(matrix[2][3]) > 20:
            raise ValueError(f"it puts the camera {matrix[2][3]:g} m above the floor; use metres")
        return matrix


class Gate(Section):
    id: Name
    camera: Name
    centre: tuple[float, float] = Field(description="The middle of the barrier, in the station frame.")
    entry: tuple[float, float] = Field(description="Points to the paid side.")
    width: float = Field(0.8, ge=0.3, le=3, description="Of the lane, in metres.")
    barrier_height: float = Field(0.9, ge=0.4, le=2.2, description="Metres.")

    @field_validator("entry")
    @classmethod
    def _has_direction(cls, entry: tuple[float, float]) -> tuple[float, float]:
        length = math.hypot(*entry)
        if length < 1e-6:
            raise ValueError("it has no direction; [0, 1] points along +y")
        return entry if abs(length - 1) < 1e-9 else (entry[0] / length, entry[1] / length)


class Site(Section):
    station: Name
    child_height: float = Field(1.2, ge=0, le=2, description="Nobody shorter raises an alert. Metres.")
    cameras: tuple[Camera, ...] = Field(min_length=1, max_length=MAX_CAMERAS)
    gates: tuple[Gate, ...] = Field(min_length=1, max_length=MAX_GATES)
    policy: PolicySettings = Field(default_factory=PolicySettings)
    ingest: IngestSettings = Field(default_factory=IngestSettings)
    stream: StreamSettings = Field(default_factory=StreamSettings)
    alerts: AlertSettings = Field(default_factory=AlertSettings)

    @model_validator(mode="after")
    def _ids_are_sound(self) -> Self:
        cameras = _distinct("cameras", [camera.id for camera in self.cameras])
        _distinct("gates", [gate.id for gate in self.gates])
        for index, gate in enumerate(self.gates):
            if gate.camera not in cameras:
                raise SettingError(("gates", index, "camera"), f"there is no camera {gate.camera!r}")
        return self

    def camera(self, camera_id: str) -> Camera:
        return {camera.id: camera for camera in self.cameras}[camera_id]

    def gate(self, gate_id: str) -> Gate:
        return {gate.id: gate for gate in self.gates}[gate_id]

    def gates_of(self, camera_id: str) -> tuple[Gate, ...]:
        return tuple(gate for gate in self.gates if gate.camera == camera_id)


def _distinct(section: str, ids: list[str]) -> set[str]:
    seen = set()
    for index, name in enumerate(ids):
        if name in seen:
            raise SettingError((section, index, "id"), f"{name!r} is used twice")
        seen.add(name)
    return seen


def load_site(path: str | PathLike[str]) -> Site:
    """Read and check a site file. Raises InputError, naming the line."""
    return load_yaml(path, Site)
