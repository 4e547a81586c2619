from dataclasses import replace

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewatch.frames import Frames
from gatewatch.infrared import InfraredFrame
from gatewatch.messages import (
    CameraStatus,
    FareMessage,
    InfraredMessage,
    MessageError,
    PassageMessage,
    SkeletonMessage,
    unpack_passages,
    unpack_verdicts,
)
from tests.library.walkers import recording, sightings, verdict, walker

FRAMES = recording(walker("a", (0, 0, -2), (4, 0, 2)))
SKELETONS = SkeletonMessage("riverside", "cam-1", "run", 7, FRAMES, 1e9, live=True)
PASSAGE = PassageMessage("riverside", *sightings(FRAMES)[0], crossed=1e9)
PICTURE = InfraredFrame(1.0, b"jpeg", (0, 0, 9, 9), {"a": (1, 1, 8, 8)})
SAMPLES = [
    (SKELETONS, SkeletonMessage.unpack),
    (InfraredMessage("riverside", "cam-1", "run", 0, (PICTURE,)), InfraredMessage.unpack),
    (PASSAGE, unpack_passages),
    (PASSAGE.judged(verdict(2.0)), unpack_verdicts),
    (CameraStatus("riverside", "cam-1", 2.0, 1e9, state="silent"), unpack_verdicts),
]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@pytest.mark.parametrize(("message", "unpack"), SAMPLES)
def test_a_message_survives_the_wire(message, unpack):
    assert unpack(message.pack()).pack() == message.pack()


@pytest.mark.parametrize(("message", "unpack"), SAMPLES)
@given(data=st.data())
def test_a_damaged_message_is_read_or_refused_and_nothing_else(message, unpack, data):
    fields, packed = msgpack.unpackb(message.pack()), message.pack()
    changed = fields | {data.draw(st.sampled_from(sorted(fields))): data.draw(VALUES)}
    for damaged in (msgpack.packb(changed), packed[: data.draw(st.integers(0, len(packed)))]):
        try:
            assert unpack(damaged).key
        except MessageError as error:
            assert str(error)


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        (replace(FRAMES, times=FRAMES.times[::-1]), "out of order"),
        (replace(FRAMES, until=1.0), "later than"),
        (replace(FRAMES, joints=FRAMES.joints + np.inf), "NaN"),
        (replace(FRAMES, joints=FRAMES.joints[1:]), "do not hold"),
        (Frames(np.zeros(65), list(map(str, range(65))), FRAMES.joints[:65], 0.0), "more than 64 bodies"),
    ],
)
def test_frames_that_would_mislead_the_tracker_are_refused(frames, reason):
    with pytest.raises(MessageError, match=reason):
        SkeletonMessage.unpack(replace(SKELETONS, frames=frames).pack())


def test_a_fare_takes_unix_or_iso_time():
    iso = FareMessage.unpack(b'{"station": "riverside", "gate": 3, "time": "1970-01-01T01:01:00+01:00"}')
    assert iso == FareMessage(station="riverside", gate="3", time=60)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ('"gate": "a", "time": "2026-01-01T08:00:00"', "no time zone"),
        ('"gate": "a", "time": 1767254400000', "less than"),
        ('"gaet": "a", "time": 1', 'a fare has a "gate"'),
    ],
)
def test_an_ambiguous_fare_is_refused(fields, reason):
    with pytest.raises(MessageError, match=reason):
        FareMessage.unpack(f'{{"station": "riverside", {fields}}}'.encode())
