"""The envelope that the msgpack messages share."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated, Any

import msgpack
from pydantic import ConfigDict, Field, StringConstraints, ValidationError

from gatewatch.errors import GatewatchError

VERSION = 1
MAX_BYTES = 1_000_000
MAX_ITEMS = 20_000
MAX_SECONDS = 1e11  # Above this, a Unix time was given in milliseconds.

Label = Annotated[str, StringConstraints(min_length=1, max_length=200)]
Seconds = Annotated[float, Field(gt=-MAX_SECONDS, lt=MAX_SECONDS)]
Count = Annotated[int, Field(ge=0, lt=2**63)]

# Unknown keys are ignored, so that a later release can add some without a new version.
CHECKED = ConfigDict(allow_inf_nan=False, hide_input_in_errors=True)


class Topic(StrEnum):
    SKELETONS = "skeletons"
    INFRARED = "infrared"
    PASSAGES = "passages"
    VERDICTS = "verdicts"
    FARES = "fares"
    ALERTS = "alerts"
    DEAD_LETTERS = "dead-letters"


class MessageError(GatewatchError):
    """A message that no retry will mend. Its text is the dead letter's reason."""


def camera_key(station: str, camera: str) -> str:
    """Keeps one camera's messages in one partition, and so in order."""
    return f"{station}/{camera}"


def seal(kind: str, fields: dict[str, Any]) -> bytes:
    packed: bytes = msgpack.packb({"version": VERSION, "kind": kind, **fields})
    return packed


@contextmanager
def opened(packed: bytes, *kinds: str, max_bytes: int = MAX_BYTES) -> Iterator[dict[str, Any]]:
    """The fields of a message of one of `kinds`. What goes wrong in reading them is a MessageError."""
    with refusing(packed, max_bytes):
        try:
            fields = msgpack.unpackb(packed, use_list=False, max_array_len=MAX_ITEMS, max_map_len=MAX_ITEMS)
        except (ValueError, msgpack.UnpackException) as error:
            raise ValueError(f"not msgpack within the limits: {error!s:.100}") from None
        if not isinstance(fields, dict) or not isinstance(fields.get("version"), int):
            raise ValueError("not a msgpack map with a version")
        if fields["version"] != VERSION:
            raise ValueError(f"it has version {fields['version']}, and this release reads {VERSION}")
        if fields.get("kind") not in kinds:
            raise ValueError(f"its kind is not {' or '.join(kinds)}")
        yield fields


@contextmanager
def refusing(packed: bytes, max_bytes: int = MAX_BYTES) -> Iterator[None]:
    if len(packed) > max_bytes:
        raise MessageError(f"{len(packed):,} bytes is over the limit of {max_bytes:,}")
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise MessageError(f"{where}: {problem['msg']}".removeprefix(": ")) from None
    except (ValueError, GatewatchError) as error:
        raise MessageError(str(error)) from None
