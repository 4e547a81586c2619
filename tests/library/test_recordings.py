import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

from gatewatch import recordings
from gatewatch.errors import InputError
from gatewatch.frames import Frames
from gatewatch.infrared import InfraredFrame
from gatewatch.recordings import read_pictures, read_skeletons, recording_to
from gatewatch.skeleton import CORE_JOINTS

NAMES = (*CORE_JOINTS, "nose")


def run(second):
    joints = np.random.default_rng(second).normal(size=(2, len(NAMES), 3)).astype(np.float32)
    joints[0, 3] = np.nan
    return Frames(np.array([second, second + 0.5]), ["7", "é"], joints, second + 0.5, NAMES)


def picture(second):
    return InfraredFrame(float(second), b"jpeg", (1, 2, 3, 4), {"7": (1, 2, 3, 4)})


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A finished file, and its size after each write."""
    path, sizes = tmp_path_factory.mktemp("mcap") / "walk.mcap", []
    with recording_to(path, "cam-1") as recorder:
        for second in range(4):
            recorder.write(run(second), [picture(second)])
            sizes.append(path.stat().st_size)
    return path, sizes


def test_what_is_written_is_read_back(recorded):
    path, _ = recorded
    progress = []
    read, written = (
        Frames.join(list(read_skeletons(path, progress.append))),
        Frames.join([*map(run, range(4))]),
    )
    assert (read.bodies, read.until, read.joint_names) == (written.bodies, 3.5, NAMES)
    np.testing.assert_array_equal(read.times, written.times)
    np.testing.assert_array_equal(read.joints, written.joints)
    assert list(read_pictures(path)) == [*map(picture, range(4))]
    assert 0 < progress[0] < progress[-1] <= 1


def test_other_mcap_tools_find_an_index(recorded):
    with recorded[0].open("rb") as file:
        summary = make_reader(file).get_summary()
    assert {channel.topic for channel in summary.channels.values()} == {"skeletons", "infrared"}
    assert summary.statistics.message_count == 8


@pytest.mark.parametrize("tail", [b"", bytes(5000)], ids=["killed", "power cut"])
def test_a_file_cut_anywhere_keeps_every_finished_write(recorded, tmp_path, tail):
    path, sizes = recorded
    for length in range(sizes[0], path.stat().st_size, 13):
        (cut := tmp_path / "cut.mcap").write_bytes(path.read_bytes()[:length] + tail)
        rows = sum(map(len, read_skeletons(cut)))
        assert rows - 2 * sum(size <= length for size in sizes) in (0, 2)


def test_damage_in_the_middle_is_not_taken_for_the_end(recorded, tmp_path):
    path, sizes = recorded
    damaged = bytearray(path.read_bytes())
    damaged[sizes[1] + 300] ^= 1
    (copy := tmp_path / "damaged.mcap").write_bytes(damaged)
    with pytest.raises(InputError, match="damaged: crc"):
        list(read_skeletons(copy))


@given(st.lists(st.tuples(st.floats(0, 0.999), st.binary(min_size=1, max_size=8)), min_size=1, max_size=4))
def test_any_damage_gives_frames_or_a_message(recorded, changes):
    content = bytearray(recorded[0].read_bytes())
    for share, junk in changes:
        at = int(share * len(content))
        content[at : at + len(junk)] = junk
    (copy := recorded[0].with_name("fuzzed.mcap")).write_bytes(content)
    with contextlib.suppress(InputError):
        assert sum(map(len, read_skeletons(copy))) <= 8


def test_a_newer_format_is_named(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(recordings, "FORMAT_VERSION", 2)
        with recording_to(tmp_path / "new.mcap", "cam-1") as recorder:
            recorder.write(run(0))
    with pytest.raises(InputError, match="format 2, from a newer Gatewatch"):
        list(read_skeletons(tmp_path / "new.mcap"))


def test_another_programs_mcap_is_refused(tmp_path):
    writer = Writer(str(tmp_path / "robot.mcap"), compression=CompressionType.NONE)
    writer.start()
    writer.add_message(writer.register_channel("skeletons", "json", 0), 0, b"{}", 0)
    writer.finish()
    with pytest.raises(InputError, match="no skeletons from `gatewatch record`"):
        list(read_skeletons(tmp_path / "robot.mcap"))


def test_a_recording_is_private_and_never_replaced(recorded):
    path, _ = recorded
    assert path.stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="exists"), recording_to(path, "cam-1"):
        pass
