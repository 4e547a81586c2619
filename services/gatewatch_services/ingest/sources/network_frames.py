"""The JSON frames that a network source sends, as docs/cameras.md describes them."""

import io
from functools import partial

import numpy as np
from PIL import Image as Pillow
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, ValidationError

from gatewatch.errors import GatewatchError
from gatewatch.messages.wire import Label, Seconds
from gatewatch.readers.trackers import TRACKERS, JointMap
from gatewatch.skeleton import CORE_JOINTS, Floats
from gatewatch_services.ingest.packer import MAX_BODIES
from gatewatch_services.ingest.sources import Capture, InfraredCapture

MAX_JOINTS = 64
MAX_IMAGE_SIDE = 2048

_ORDERS = {"core": JointMap(CORE_JOINTS)} | {name: tracker.map for name, tracker in TRACKERS.items()}
_UNSEEN = (np.nan,) * 3

Number = float | None
Point = tuple[Number, Number, Number] | None
Pixel = tuple[Number, Number] | None


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: Label
    joints: list[Point] = Field(max_length=MAX_JOINTS, fail_fast=True)
    pixels: list[Pixel] = Field([], max_length=MAX_JOINTS, fail_fast=True)


class _Frame(BaseModel):
    model_config = ConfigDict(extra="forbid")

    time: Seconds
    tracker: str = "core"
    bodies: list[_Body] = Field(max_length=MAX_BODIES, fail_fast=True)
    infrared: Base64Bytes | None = None


def parse_frame(text: str | bytes) -> Capture:
    """Raises GatewatchError, in few enough words for a WebSocket's closing reason."""
    try:
        frame = _Frame.model_validate_json(text)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        where = ".".join(map(str, problem["loc"]))
        raise GatewatchError(f"{where}: {problem['msg']}".removeprefix(": ")) from None
    if (order := _ORDERS.get(frame.tracker)) is None:
        raise GatewatchError(f"tracker: not one of {' '.join(_ORDERS)}")
    count = len(order.native_order)
    for body in frame.bodies:
        if len(body.joints) != count:
            raise GatewatchError(
                f"a body has {len(body.joints)} joints, but tracker {frame.tracker} has {count}"
            )
        if frame.infrared and not body.pixels:
            raise GatewatchError("a frame with infrared needs each body's pixels")
    positions = np.array([[joint or _UNSEEN for joint in body.joints] for body in frame.bodies], float)
    return Capture(
        frame.time,
        [body.id for body in frame.bodies],
        order.joints(positions.reshape(-1, count, 3)),
        order.joint_names,
        partial(_infrared, frame.infrared, frame.bodies) if frame.infrared else None,
    )


def _infrared(encoded: bytes, bodies: list[_Body]) -> InfraredCapture:
    # Pillow, unlike OpenCV, tells an image's size before it spends the memory.
    try:
        with Pillow.open(io.BytesIO(encoded), formats=("JPEG", "PNG")) as image:
            if max(image.size) > MAX_IMAGE_SIDE:
                raise GatewatchError(f"infrared: over the limit of {MAX_IMAGE_SIDE} pixels a side")
            readings = np.asarray(image if image.mode == "I;16" else image.convert("L"))
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError):
        raise GatewatchError("infrared: not a whole JPEG or PNG image within the size limit") from None
    pixels: list[Floats] = [np.array([at or _UNSEEN[:2] for at in body.pixels], float) for body in bodies]
    return InfraredCapture(readings, pixels)
