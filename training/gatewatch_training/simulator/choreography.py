"""Key poses along a lane, and the smooth movement through them."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy.interpolate import PchipInterpolator

from gatewatch.skeleton import Floats, Joint
from gatewatch_training.simulator.body import Build, Pose, articulate, channel, mirror

RATE = 30.0
START, FINISH = -2.3, 1.9
"""Where people come into and go out of view, in metres from the barrier."""

_LIMBS = slice(0, Pose._fields.index("twist"))


class Motion(NamedTuple):
    """One person, in the gate's frame."""

    times: Floats
    joints: Floats
    tap: float | None = None
    """When they held a card to the reader."""

    def crossing(self) -> float:
        """When the pelvis last went over the line, or came nearest to it."""
        y = self.joints[:, Joint.PELVIS, 1]
        over = np.flatnonzero((y[:-1] <= 0) & (y[1:] > 0))
        if not len(over):
            return float(self.times[y.argmax()])
        step = slice(over[-1], over[-1] + 2)
        return float(np.interp(0, y[step], self.times[step]))


@dataclass(slots=True)
class Script:
    """A person's way along a lane, written one key pose at a time."""

    rng: Generator
    build: Build
    barrier: float
    width: float
    walking: Pose = field(init=False)
    """This person's own carriage, to which the walking cycle is added."""
    pace: float = field(init=False)
    handhold: float = 0.0
    """Where along the lane a hand goes on the cabinet."""
    _keys: list[tuple[float, float, Pose]] = field(default_factory=list)
    _speed: float = 0.0
    _tap: float | None = None

    def __post_init__(self) -> None:
        self.pace = self.between(0.6, 1.7) * (self.build.stature / 1.7) ** 0.5
        self.walking = Pose(
            lean=self.between(-4, 12), nod=self.between(-5, 30), x=self.between(-0.1, 0.1), gait=1
        ).but(wing=self.between(3, 14), elbow=self.between(5, 35), spread=self.between(-2, 6), knee=5)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def loosely(self, pose: Pose, degrees: float = 8) -> Pose:
        """No two people strike a pose alike."""
        values = np.array(pose, float)
        values[_LIMBS] += self.rng.normal(0, degrees, _LIMBS.stop)
        return Pose(*values.tolist())

    def go(self, y: float, speed: float | None = None, pose: Pose | None = None) -> Self:
        """Arrive at `y` with this speed and pose; by default, walking at the person's own pace."""
        speed, pose = self.pace if speed is None else speed, pose or self.walking
        if not self._keys:
            self._keys.append((0.0, START, self.walking._replace(x=self.between(-0.3, 0.3))))
            self._speed = max(speed, self.pace)
        time, last, _ = self._keys[-1]
        self._keys.append((time + max(2 * abs(y - last) / max(self._speed + speed, 0.3), 0.04), y, pose))
        self._speed = speed
        return self

    def shift(self, seconds: float, pose: Pose | None = None, by: float = 0) -> Self:
        """Take this long to reach a pose, on the spot or `by` metres further on."""
        time, y, last = self._keys[-1]
        self._keys.append((time + seconds, y + by, pose or last))
        self._speed = abs(by) / seconds
        return self

    def tap(self) -> Self:
        self._tap = self._keys[-1][0]
        return self

    def perform(self) -> Motion:
        key_times, places, key_poses = zip(*self._keys, strict=True)
        times = np.arange(0, key_times[-1], 1 / RATE)
        curves = PchipInterpolator(key_times, np.column_stack([places, key_poses]))(times)
        y, poses = curves[:, 0], curves[:, 1:]
        self._add_gait(poses, np.abs(np.gradient(y)) * RATE)
        reach, top = self.width / 2 - self.between(0, 0.1), self.barrier + self.between(0.02, 0.15)
        handholds = np.array([[-reach, self.handhold, top], [reach, self.handhold, top]])
        joints = articulate(poses, y, self.build, handholds).astype(np.float32)
        return Motion(times, mirror(joints) if self.chance(0.5) else joints, self._tap)

    def _add_gait(self, poses: Floats, speed: Floats) -> None:
        relative = (speed / self.build.leg**0.5)[:, None]  # Bodies of any size move alike at equal values.
        stride = self.build.leg * (0.55 + 0.7 * relative[:, 0]) * self.between(0.85, 1.15)
        phase = (2 * np.pi * np.cumsum(speed / stride) / RATE + self.between(0, 7))[:, None] + [0, np.pi]
        running = (relative - 2).clip(0, 1)
        effort = poses[:, channel("gait")] * np.minimum(relative / 0.4, 1)
        limp = np.array([1, self.between(0.5, 1.5) if self.chance(0.2) else 1])
        swing = effort * (11 + 9 * np.minimum(relative, 3)) * np.sin(phase)
        lift = effort * limp * np.maximum(np.cos(phase + 0.45), 0) ** 2
        poses[:, channel("thigh")] += swing * limp + (12 + 14 * running) * lift + 6 * running * effort
        poses[:, channel("knee")] += (self.between(40, 65) + 40 * running) * lift + 20 * running * effort
        poses[:, channel("arm")] -= swing * self.between(0.2, 1.1)
        poses[:, channel("elbow")] += 60 * running * effort
        poses[:, channel("lean")] += 9 * running * effort
        poses[:, channel("tilt")] += effort * np.sin(phase[:, :1]) * self.between(0, 4) * limp[1] ** 3
        poses[:, channel("twist")] += swing[:, :1] * self.between(0, 0.3)
        poses[:, channel("x")] += effort * np.cos(phase[:, :1]) * self.between(0.005, 0.03)
        flight = self.build.leg * (0.96 + self.between(0.02, 0.07) * -np.cos(2 * phase[:, :1]))
        upright = (running * effort > 0.7) & (poses[:, channel("lean")] < 35)
        poses[:, channel("height")] = np.maximum(poses[:, channel("height")], flight * upright)
