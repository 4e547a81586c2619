"""What travels on each topic. Every `unpack` takes untrusted bytes and raises only MessageError."""

from gatewatch.messages.cameras import InfraredMessage, SkeletonMessage
from gatewatch.messages.fares import FareMessage
from gatewatch.messages.results import (
    CameraStatus,
    PassageMessage,
    VerdictMessage,
    unpack_passages,
    unpack_verdicts,
)
from gatewatch.messages.wire import MAX_BYTES, MessageError, Topic

__all__ = [
    "MAX_BYTES",
    "CameraStatus",
    "FareMessage",
    "InfraredMessage",
    "MessageError",
    "PassageMessage",
    "SkeletonMessage",
    "Topic",
    "VerdictMessage",
    "unpack_passages",
    "unpack_verdicts",
]
