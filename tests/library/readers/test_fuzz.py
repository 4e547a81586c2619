"""Whatever is done to a file, reading it gives sound frames or an InputError."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewatch.errors import InputError
from gatewatch.readers import read_fares, read_recording
from gatewatch_training.simulator import Scenario, simulate
from tests.library.readers.exports import EXPORTS

FARES = b"Date,Time,Gate\n2026-01-31,08:00:01.5,g1\n31 Jan 2026,8:00:02 PM,g2\n1/31/26,23:00:00+01,g1\n"
TOKENS = [
    *(bytes([byte]) for byte in b'\n\r\0",;\t :.-[]{}09\xff'),
    *b"NaN inf -1e999 1e300 null true [] {} time body pelvis_x joint 99999999999999999999999".split(),
    *(character.encode() for character in "²٣∞"),
]
EDITS = st.lists(
    st.tuples(
        st.floats(0, 1), st.sampled_from([0, 1, 2, 7, 40, 900, 10**6]), st.sampled_from([b"", *TOKENS])
    ),
    min_size=1,
    max_size=4,
)


@cache
def sample(name):
    frames = simulate(Scenario(seconds=14, seed=3)).frames
    few = max(frames.split(0.1, since=0), key=len)
    return EXPORTS[name][0](few.shifted(-few.times[0])).encode()


def edited(content, edits):
    for place, length, token in edits:
        start = int(place**2 * len(content))  # Mostly near the top, where the header is.
        content = content[:start] + token + content[start + length :]
    return content


def check_recording(path):
    try:
        runs = list(read_recording(path))
    except InputError:
        return
    times = np.concatenate([[*run.times, run.until] for run in runs])
    assert np.isfinite(times).all()
    assert (np.diff(times) >= 0).all()
    for run in runs:
        assert run.joints.shape == (len(run.bodies), len(run.joint_names), 3)
        assert not (np.abs(run.joints) > 1000).any()


def check_fares(path):
    try:
        times = [fare.time for fare in read_fares(path)]
    except InputError:
        return
    assert times == sorted(times)
    assert np.isfinite(times).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", EXPORTS)
@given(EDITS)
def test_damaged_recordings(tmp_path_factory, name, edits):
    path = tmp_path_factory.getbasetemp() / f"damaged-{name}"
    path.write_bytes(edited(sample(name), edits))
    check_recording(path)


@given(EDITS)
def test_damaged_fares(tmp_path_factory, edits):
    path = tmp_path_factory.getbasetemp() / "damaged-fares.csv"
    path.write_bytes(edited(FARES, edits))
    check_fares(path)
