"""What a camera reports, whichever tracker made it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gatewatch.skeleton import CORE_JOINTS, Floats


@dataclass(frozen=True, slots=True)
class Frames:
    """Consecutive whole frames from one camera: one row a body a frame, in time order.

    A run with no rows still says, through `until`, that time has passed and nobody was there.
    """

    times: NDArray[np.float64]
    """`[rows]`, seconds. The rows of one frame share a time and are never split between runs."""
    bodies: Sequence[str]
    """`[rows]`, the tracker's id of each body."""
    joints: Floats
    """`[rows, joints, 3]`, float32 metres, NaN where unseen."""
    until: float
    """The camera has reported everything up to and including this time."""
    joint_names: tuple[str, ...] = CORE_JOINTS
    """The core joints, then any others that the tracker has."""

    @classmethod
    def empty(cls, until: float, joint_names: tuple[str, ...] = CORE_JOINTS) -> Self:
        return cls(np.empty(0), [], np.empty((0, len(joint_names), 3), np.float32), until, joint_names)

    @classmethod
    def join(cls, runs: Sequence["Frames"]) -> Self:
        """One run from several consecutive ones."""
        return cls(
            np.concatenate([run.times for run in runs]),
            [body for run in runs for body in run.bodies],
            np.concatenate([run.joints for run in runs]),
            runs[-1].until,
            runs[-1].joint_names,
        )

    def __len__(self) -> int:
        return len(self.times)

    def transformed(self, matrix: ArrayLike) -> Self:
        """The same frames through a 3x4 rigid transform, such as a camera's `to_station`."""
        rigid = np.asarray(matrix, np.float32)
        # Not a matrix product: BLAS rounds differently for different run lengths.
        moved = sum(self.joints[..., axis, None] * rigid[:, axis] for axis in range(3)) + rigid[:, 3]
        return replace(self, joints=moved)

    def shifted(self, seconds: float) -> Self:
        return replace(self, times=self.times + seconds, until=self.until + seconds)

    def core(self) -> Self:
        """Without the tracker's extra joints."""
        return replace(self, joints=self.joints[:, : len(CORE_JOINTS)], joint_names=CORE_JOINTS)

    def split(self, seconds: float, since: float) -> Iterator[Self]:
        """Runs of `seconds` each, empty ones too, from `since` to the end of this one."""
        start, step, until = 0, 0, -np.inf
        while until < self.until:
            step += 1
            until = min(since + step * seconds, self.until)
            stop = int(np.searchsorted(self.times, until, side="right"))
            rows = slice(start, stop)
            yield type(self)(self.times[rows], self.bodies[rows], self.joints[rows], until, self.joint_names)
            start = stop
