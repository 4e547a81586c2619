"""Draws what a time-of-flight camera's infrared would show of skeletons at a gate line.

The sensor carries its own lamp, so a surface's reading is its reflectance, times the cosine of its angle to
the ray, over the square of its distance, and nothing casts a visible shadow.
"""

import itertools
import math
import zlib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from gatewatch.clips import CLIP_TIMES, Clip
from gatewatch.edge import Image, InfraredEncoder
from gatewatch.errors import GatewatchError
from gatewatch.frames import Frames
from gatewatch.infrared import InfraredClip, InfraredFrame, infrared_clip
from gatewatch.settings.source import InfraredSettings
from gatewatch.site import Gate
from gatewatch.skeleton import BONES, CORE_JOINTS, Floats, Joint

WIDTH, HEIGHT, FOCAL = 320, 288, 208.0  # An Azure Kinect's binned narrow view, 75 degrees across.
LAMP = 7000.0  # The reading from a white wall one metre away.
NEAREST = 0.3
CABINET_LENGTH, CABINET_WIDTH = 1.2, 0.2
FLOOR_REFLECTANCE, CABINET_REFLECTANCE, TILE = 0.3, 0.4, 0.6
CLIP_VIEWS = 16

SKIN, TOP, TROUSERS = range(3)
# By the joint at its far end: each limb's radius in metres, and what covers it.
_BUILD = {
    "neck": (0.135, TOP),
    "head": (0.045, SKIN),
    "shoulder": (0.06, TOP),
    "elbow": (0.05, TOP),
    "wrist": (0.04, SKIN),
    "hip": (0.09, TROUSERS),
    "knee": (0.078, TROUSERS),
    "ankle": (0.055, TROUSERS),
}
_LIMBS = [(*bone, *_BUILD[bone[1].name.lower().rpartition("_")[2]]) for bone in BONES]
_LIMBS.append((Joint.HEAD, Joint.HEAD, 0.1, SKIN))
_STARTS, _ENDS, _RADII, _COVERS = (np.array(column) for column in zip(*_LIMBS, strict=True))
_TRUNK = 0


class InfraredView:
    """One fixed camera's view. Building it costs as much as drawing some tens of frames."""

    def __init__(self, to_station: ArrayLike, gates: Sequence[Gate]) -> None:
        matrix = np.asarray(to_station, np.float32)
        self._rotation, self._position = matrix[:, :3], matrix[:, 3]
        self._gates = gates
        columns, rows = np.meshgrid(np.arange(WIDTH) - WIDTH / 2, np.arange(HEIGHT) - HEIGHT / 2)
        rays = np.stack([columns / FOCAL, rows / FOCAL, np.ones_like(rows)]).astype(np.float32)
        self._vignette = (rays**2).sum(axis=0) ** -1.5
        self._depth, self._scenery = _cast(self._position, np.tensordot(self._rotation, rays, 1), gates)

    def project(self, joints: Floats) -> Floats:
        """Station-frame `[..., 3]` to pixel x, pixel y and depth; NaN where unseen or behind the lens."""
        local = (joints - self._position) @ self._rotation
        local[local[..., 2] < NEAREST] = np.nan
        local[..., :2] = local[..., :2] / local[..., 2:] * FOCAL + (WIDTH / 2, HEIGHT / 2)
        return local

    def render(self, joints: Floats, clothes: Floats, rng: np.random.Generator) -> Image:
        """Readings of `[bodies, joints, 3]`, given `[bodies, 3]` reflectances of skin, top and trousers."""
        light = self._scenery.copy()
        self._draw_bodies(light, joints, clothes)
        light = cv2.blur(light, (2, 2)) * self._vignette
        offset = rng.integers(WIDTH * HEIGHT)
        noise = _noise()[offset : offset + WIDTH * HEIGHT].reshape(HEIGHT, WIDTH)
        # Shot noise grows as the root of the signal, so it is even in the root.
        return np.square(np.sqrt(light) + noise).astype(np.uint16)  # type: ignore[no-any-return]

    def film(
        self, frames: Frames, settings: InfraredSettings, seed: int = 0, tracked: Frames | None = None
    ) -> Iterator[InfraredFrame]:
        """What the edge would send of these station-frame skeletons.

        `tracked` is what a tracker made of them, which gives the boxes their ids; by default it is flawless.
        """
        rng = np.random.default_rng(seed)
        encoder = InfraredEncoder(self._gates, settings, rendered=True)
        tracked = frames if tracked is None else tracked
        for time in np.unique(tracked.times).tolist():
            if not encoder.due(time):
                continue
            reported, present = _rows_at(tracked, time), _rows_at(frames, time)
            joints, bodies = tracked.joints[reported], tracked.bodies[reported]
            if subjects := encoder.subjects(time, joints):
                clothes = np.array([_clothes(body, seed) for body in frames.bodies[present]]).reshape(-1, 3)
                image = self.render(frames.joints[present], clothes, rng)
                pixels = self.project(joints)[..., :2]
                if picture := encoder.encode(time, image, {bodies[row]: pixels[row] for row in subjects}):
                    yield picture

    def _draw_bodies(self, light: NDArray[Any], joints: Floats, clothes: Floats) -> None:
        starts, ends = joints[:, _STARTS], joints[:, _ENDS]
        # A capsule's round end would reach past the neck and hide the head.
        ends[:, _TRUNK] += 0.2 * (starts[:, _TRUNK] - ends[:, _TRUNK])
        starts, ends = self.project(starts), self.project(ends)
        depths = (starts[..., 2] + ends[..., 2]) / 2 - _RADII
        readings = LAMP * clothes[:, _COVERS] / depths**2
        limbs = np.dstack([depths, readings, 2 * FOCAL * _RADII / depths, starts[..., :2], ends[..., :2]])
        canvas: NDArray[Any] = np.full((HEIGHT, WIDTH, 2), np.inf, np.float32)
        for depth, reading, width, *ends_at in sorted(limbs[depths > NEAREST].tolist(), reverse=True):
            x0, y0, x1, y1 = map(round, ends_at)
            # A dim rim and a bright core stand in for the cosine across a round limb.
            cv2.line(canvas, (x0, y0), (x1, y1), (0.6 * reading, depth), math.ceil(width))
            cv2.line(canvas, (x0, y0), (x1, y1), (reading, depth), math.ceil(0.6 * width))
        np.copyto(light, canvas[..., 0], where=canvas[..., 1] < self._depth)


def render_clip(clip: Clip, rng: np.random.Generator) -> InfraredClip:
    """A passage's clip as the edge would have sent it, from one of several cameras round the gate."""
    clip = clip.select(CORE_JOINTS)
    tracks = {"person": clip.person} | ({} if clip.other is None else {"other": clip.other})
    times = CLIP_TIMES[0] + np.arange(len(clip.person)) / clip.rate
    joints = np.stack([_bridged(track) for track in tracks.values()], axis=1).reshape(-1, len(CORE_JOINTS), 3)
    frames = Frames(times.repeat(len(tracks)), list(tracks) * len(times), joints, float(times[-1]))
    view = _clip_view(int(rng.integers(CLIP_VIEWS)), round(clip.barrier_height, 1))
    rendered = infrared_clip(view.film(frames, InfraredSettings(), int(rng.integers(2**31))), tracks)
    if rendered is None:
        raise GatewatchError("nobody in the clip comes near the gate, so there is no infrared to render")
    return rendered


def looking_at(position: ArrayLike, target: ArrayLike) -> Floats:
    """The `to_station` of a level camera at `position`."""
    forward = np.subtract(target, position, dtype=float)
    right = np.cross(forward, (0, 0, 1))
    axes = np.column_stack([right, np.cross(forward, right), forward])
    return np.column_stack([axes / np.linalg.norm(axes, axis=0), np.asarray(position)])


@lru_cache(maxsize=8 * CLIP_VIEWS)
def _clip_view(number: int, barrier_height: float) -> InfraredView:
    """Before or behind the barrier, since a clip's +y is the way of travel, in or out."""
    rng = np.random.default_rng(number)
    bearing = math.pi * number + rng.uniform(-0.7, 0.7)
    distance, lane = rng.uniform(2.7, 3.5), int(rng.integers(-1, 2))
    position = (lane + distance * math.sin(bearing), distance * math.cos(bearing), rng.uniform(2.1, 2.9))
    gates = [
        Gate(id="gate", camera="camera", centre=(lane + x, 0), entry=(0, 1), barrier_height=barrier_height)
        for x in (-1, 0, 1)
    ]
    return InfraredView(looking_at(position, (lane, 0, 0.9)), gates)


def _cast(origin: Floats, rays: Floats, gates: Sequence[Gate]) -> tuple[Floats, Floats]:
    """The depth and reading of the empty station along `[3, height, width]` rays of unit depth."""
    lengths = np.sqrt((rays**2).sum(axis=0))
    depth = max(origin[2], NEAREST) / np.maximum(-rays[2], 1e-3)
    across, along = (origin[:2, None, None] + depth * rays[:2]) / TILE % 1
    shade = FLOOR_REFLECTANCE * np.where((across < 0.04) | (along < 0.04), 0.6, 1) * np.abs(rays[2])
    for gate, side in itertools.product(gates, (-1, 1)):
        x, y = gate.entry
        axes = np.array([[y, -x, 0], [x, y, 0], [0, 0, 1]], np.float32)
        half = np.array([CABINET_WIDTH, CABINET_LENGTH, gate.barrier_height], np.float32) / 2
        middle = axes @ (*gate.centre, half[2]) + (side * (gate.width + CABINET_WIDTH) / 2, 0, 0)
        turned = np.tensordot(axes, rays, 1) + 1e-9
        to_middle = (middle - axes @ origin).astype(np.float32)[:, None, None] / turned
        spread = half[:, None, None] / np.abs(turned)
        entries = to_middle - spread
        entry = entries.max(axis=0)
        hit = (entry > NEAREST) & (entry < depth) & (entry < (to_middle + spread).min(axis=0))
        depth[hit] = entry[hit]
        shade[hit] = CABINET_REFLECTANCE * np.abs(turned[:, hit] * (entries[:, hit] == entry[hit])).max(
            axis=0
        )
    return depth, (LAMP * shade / lengths / depth**2).astype(np.float32)


@cache
def _noise() -> Floats:
    """Each frame takes a random stretch of this, which is far cheaper than fresh numbers."""
    return np.random.default_rng(0).normal(0, 0.35, 2 * WIDTH * HEIGHT).astype(np.float32)


@lru_cache(maxsize=256)
def _clothes(body: str, seed: int) -> Floats:
    rng = np.random.default_rng([zlib.crc32(body.encode()), seed])
    return rng.uniform((0.55, 0.35, 0.3), (0.8, 1.0, 0.9))


def _rows_at(frames: Frames, time: float) -> slice:
    return slice(*np.searchsorted(frames.times, (time - 0.01, time + 0.01)))


def _bridged(track: Floats) -> Floats:
    """A joint that the tracker lost for a while was still there to be seen."""
    filled = track.reshape(len(track), -1).copy()
    steps = np.arange(len(track))
    for values in filled.T:
        seen = np.isfinite(values)
        if seen.any() and not seen.all():
            values[:] = np.interp(steps, steps[seen], values[seen], left=np.nan, right=np.nan)
    return filled.reshape(track.shape)
