"""One person's walk, written in the many ways that people's own recorders write it."""

import json
import re
from datetime import UTC, datetime

import numpy as np
import pytest

from gatewatch.errors import InputError
from gatewatch.skeleton import Joint
from gatewatch_training.simulator import Scenario, simulate
from tests.library.readers.exports import AZURE, EPOCH, KINECT, NUITRACK, ZED_34, _camel, _flat, _table
from tests.library.readers.exports import _core_index as core_index

FRAMES = 40
NAMES = list(map(_camel, KINECT))
AZURE_26 = [name for name in AZURE if not name.startswith(("hand", "thumb"))]
NUITRACK_NUMBERS = [number for number in range(1, 24) if number not in (10, 16, 20)]


class Walk:
    def __init__(self):
        frames = simulate(Scenario(seconds=14, seed=3, faults=0)).frames
        self.joints = frames.joints[np.array(frames.bodies) == frames.bodies[0]][:FRAMES].astype(float)

    def each(self, order=KINECT):
        """(time, positions) of each frame."""
        positions = self.joints[:, list(map(core_index, order))].round(4).tolist()
        return zip(np.arange(FRAMES) / 30, positions, strict=True)

    def wide(self, header, row, separator=",", order=KINECT):
        return _table([*header, *(row(*frame) for frame in self.each(order))], separator)

    def long(self, header, row, separator=",", order=KINECT):
        rows = (row(time, *joint) for time, body in self.each(order) for joint in enumerate(body))
        return _table([*header, *rows], separator)

    def vectors(self, form, separator=",", header=(["Time", *NAMES],)):
        return self.wide(header, lambda time, body: [time, *(form.format(*at) for at in body)], separator)

    def named(self, form="{}_{}", first=("time",), cells=lambda time: [time]):
        return self.wide([[*first, *columns(form)]], lambda time, body: [*cells(time), *_flat(body)])

    def json(self, frame, order=KINECT, whole=lambda frames: frames):
        return json.dumps(whole([frame(*each) for each in self.each(order)]))


def columns(form, joints=NAMES):
    return [form.format(joint, axis) for joint in joints for axis in "XYZ"]


def xyz(position):
    return dict(zip("xyz", position, strict=True))


def clock(time, form):
    return datetime.fromtimestamp(EPOCH + time, UTC).strftime(form)


def plain(time, body):
    return [time, *_flat(body)]


TABLES = {
    "joints over axes, decimal commas and no time": lambda walk: walk.wide(
        [[cell for name in NAMES for cell in (name, "", "")], list("XYZ" * 25)], lambda _, b: _flat(b), ";"
    ).replace(".", ","),
    "quoted vectors": lambda walk: walk.vectors('"({}, {}, {})"'),
    "vectors cut by the separator": lambda walk: walk.vectors("<{}, {}, {}>"),
    "vectors with decimal commas": lambda walk: walk.vectors("{} {} {}", ";").replace(".", ","),
    "labelled vectors": lambda walk: walk.vectors("X:{} Y:{} Z:{}"),
    "vectors with no header": lambda walk: walk.vectors("{},{},{}", " ", header=[]),
    "one name for three columns": lambda walk: walk.wide(
        [["time", *NAMES[::-1]]], lambda time, body: plain(time, body[::-1])
    ),
    "only axes in the header": lambda walk: walk.wide([["time", *"xyz" * 25]], plain),
    "axes that pandas numbered": lambda walk: walk.wide(
        [["time", *"XYZ", *columns("{1}.{0}", range(1, 25))]], plain
    ),
    "each joint in brackets with its name and state": lambda walk: walk.wide(
        [["Version0.1"]],
        lambda time, body: [
            time,
            *(f"({n},Tracked,{x},{y},{z},277.9,209.2)" for n, (x, y, z) in zip(NAMES, body, strict=True)),
        ],
    ),
    "a padded title and no header": lambda walk: walk.wide([["My walk", *[""] * 75]], plain),
    "every x, then every y": lambda walk: walk.wide([], lambda t, b: [t, *np.transpose(b).ravel()]),
    "quaternions after all positions": lambda walk: walk.wide(
        [], lambda time, body: plain(time, body) + [0.7, 0.1, 0.1, 0.7] * 32, order=AZURE
    ),
    "an early Azure SDK": lambda walk: walk.wide([], plain, order=AZURE_26),
    "an id that numbers the rows": lambda walk: walk.named(
        first=["id", "time"], cells=lambda time: [round(time * 30), time]
    ),
    "nanoseconds before seconds": lambda walk: walk.named(
        first=["stamp.nsec", "stamp.sec"], cells=lambda time: divmod(round(time * 1e9), 10**9)[::-1]
    ),
    "a coarse time beside the sensor's": lambda walk: walk.named(
        first=["Time", "RelativeTime"], cells=lambda time: [clock(time, "%H:%M:%S"), round(time * 1e7)]
    ),
    "bodies side by side": lambda walk: walk.wide(
        [["time", *columns("body0_{}_{}"), *columns("body1_{}_{}")]],
        lambda time, body: [time, *[0] * 75, *_flat(body)],
    ),
    "a row a joint, by Nuitrack's numbers": lambda walk: walk.long(
        [["timestamp", "user_id", "joint_type", "confidence", "real_x", "real_y", "real_z", "proj_x"]],
        lambda time, n, at: [round(time * 1e6), 1, NUITRACK_NUMBERS[n], 0.75, *at, 0.5],
        order=NUITRACK,
    ),
    "a row a joint, unnamed": lambda walk: walk.long([], lambda _, __, at: [*at, 2], " "),
}

TIMES = {
    ".NET's time span": lambda time: f"1.02:03:{time:010.7f}",
    "pandas's time span": lambda time: f"0 days 00:00:{time:09.6f}",
    "a date in digits": lambda time: clock(time, "%Y%m%d%H%M%S%f")[:-3],
    "a date with underscores": lambda time: clock(time, "%Y_%m_%d_%H_%M_%S_%f"),
    "a unit in each cell": lambda time: f"{time * 1000:.1f} ms",
    "minutes, seconds and milliseconds": lambda time: clock(time, "%M:%S:%f")[:-3],
    ".NET's ticks": lambda time: 637 * 10**15 + round(time * 1e7),
    "C's ctime": lambda time: clock(time, "%a %b %d %H:%M:%S.%f %Y"),
}
TABLES |= {
    name: lambda walk, form=form: walk.named(first=["Timestamp"], cells=lambda time: [form(time)])
    for name, form in TIMES.items()
}

JSON = {
    "bare lists": lambda walk: walk.json(lambda _, body: body),
    "a list a line": lambda walk: "".join(f"{body}\n" for _, body in walk.each()),
    "lists of points": lambda walk: walk.json(lambda _, body: list(map(xyz, body))),
    "a comma after the last frame": lambda walk: walk.json(lambda _, body: body)[:-1] + ",\n]",
    "one flat list": lambda walk: walk.json(lambda time, body: {"t": time, "joints": _flat(body)}),
    "a dated recording": lambda walk: walk.json(
        lambda time, body: {"frame": round(time * 30), "positions": body},
        whole=lambda frames: {"timestamp": "2026-01-31T08:00:00", "joints": NAMES, "frames": frames},
    ),
    "a skeleton within a body": lambda walk: walk.json(
        lambda time, body: {"id": 1, "skeleton": {"joints": list(map(xyz, body))}, "time": time}, AZURE
    ),
    "orientations before positions": lambda walk: walk.json(
        lambda time, body: {"time": time, "orientations": [[1, 0, 0, 0]] * 25, "points": body}
    ),
    ".NET's dictionaries and dates": lambda walk: walk.json(
        lambda time, body: {
            "Timestamp": f"/Date({round((EPOCH + time) * 1e3)})/",
            "Joints": [{"Key": n, "Value": {"Position": xyz(at)}} for n, at in enumerate(body)][::-1],
        }
    ),
    "vectors as text": lambda walk: walk.json(
        lambda time, body: {"time": time, "body": dict(zip(NAMES, map(str, map(tuple, body)), strict=True))}
    ),
    "ZED with a stale first frame": lambda walk: walk.json(
        lambda time, body: {
            "timestamp": int((EPOCH + time) * 1e9),
            "body_list": [{"id": 0, "keypoint": body}],
        },
        ZED_34,
        lambda frames: dict(enumerate([{"is_new": False, "timestamp": 0, "body_list": []}, *frames])),
    ),
}


@pytest.fixture(scope="module")
def walk():
    return Walk()


@pytest.mark.parametrize("habit", [*TABLES, *JSON])
def test_the_walk_comes_back(habit, walk, read):
    got = read((TABLES | JSON)[habit](walk))
    assert len(set(got.bodies)) == 1
    np.testing.assert_allclose(got.times - got.times[0], np.arange(FRAMES) / 30, atol=2e-3)
    np.testing.assert_allclose(got.joints[:, Joint.HEAD : 15], walk.joints[:, Joint.HEAD :], atol=1e-3)


@pytest.mark.parametrize("cell", [lambda time: time % 0.5, lambda time: f"take {time}"])
def test_times_that_cannot_be_used_can_be_done_without(cell, walk, read):
    content = walk.named(cells=lambda time: [cell(time)])
    with pytest.raises(InputError, match=r"or set reading\.rate"):
        read(content)
    assert read(content, rate=30).times == pytest.approx(np.arange(FRAMES) / 30)


def test_a_number_in_brackets_is_not_taken_for_a_vector(walk, read):
    with pytest.raises(InputError, match=r"'\(0.\d+\)' is not a number"):
        read(re.sub(r"-([\d.]+)", r"(\1)", walk.named()))


def test_bodies_side_by_side_each_keep_their_number(walk, read):
    header = ["time", *columns("Person1 {} {}"), *columns("Person2 {} {}")]
    got = read(walk.wide([header], lambda time, body: plain(time, body) + _flat(np.add(body, 1).tolist())))
    assert got.bodies == ["1", "2"] * FRAMES
    np.testing.assert_allclose(got.joints[1::2], got.joints[::2] + 1, atol=1e-5)


def test_unnamed_bodies_side_by_side_are_refused_so_that_none_is_lost(walk, read):
    with pytest.raises(InputError, match="no known tracker's joints"):
        read(walk.wide([], lambda time, body: plain(time, body) + _flat(body)))
