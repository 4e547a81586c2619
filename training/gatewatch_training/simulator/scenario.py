"""What to simulate, and the station that it happens in."""

import math
from dataclasses import dataclass

import numpy as np

from gatewatch.errors import GatewatchError
from gatewatch.site import Site

CABINET_WIDTH = 0.2


@dataclass(frozen=True, slots=True)
class Scenario:
    seconds: float = 120
    seed: int = 0
    gates: int = 3
    passages_per_minute: float = 30
    """Over all gates. Fewer get through if the lanes are full."""
    fraud_share: float = 0.05
    fps: float = 30
    faults: float = 0.5
    """0 for a flawless tracker, 1 for a poor installation."""
    width: float = 0.8
    barrier_height: float = 0.9

    def __post_init__(self) -> None:
        limits = {
            "seconds": (1, 21_600),
            "seed": (0, 2**63),
            "gates": (1, 12),
            "passages_per_minute": (0, 300),
            "fraud_share": (0, 1),
            "fps": (5, 120),
            "faults": (0, 2),
            "width": (0.5, 1.5),
            "barrier_height": (0.5, 1.4),
        }
        for name, (low, high) in limits.items():
            if not low <= getattr(self, name) <= high:
                raise GatewatchError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")

    def site(self) -> Site:
        """A row of gates along x, seen from above and to one side of the paid area."""
        pitch, yaw = math.radians(26), math.radians(168)
        forward = np.array(
            [math.sin(yaw) * math.cos(pitch), math.cos(yaw) * math.cos(pitch), -math.sin(pitch)]
        )
        right = np.array([math.cos(yaw), -math.sin(yaw), 0])
        to_station = np.column_stack([right, np.cross(forward, right), forward, [-0.7, 3.2, 2.5]])
        gates = [
            {
                "id": f"gate-{index + 1}",
                "camera": "cam-1",
                "centre": (round((index - (self.gates - 1) / 2) * (self.width + CABINET_WIDTH), 3), 0),
                "entry": (0, 1),
                "width": self.width,
                "barrier_height": self.barrier_height,
            }
            for index in range(self.gates)
        ]
        camera = {"id": "cam-1", "to_station": to_station.round(6).tolist()}
        return Site.model_validate({"station": "riverside", "cameras": [camera], "gates": gates})
