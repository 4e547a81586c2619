"""Writes frames the way each tracker's users do. Joint orders are spelt out here, apart from the readers'."""

import json
from datetime import UTC, datetime
from itertools import groupby

import numpy as np

from gatewatch.skeleton import CORE_JOINTS


def _both(parts, form="{part}_{side}"):
    return [form.format(part=part, side=side) for side in ("left", "right") for part in parts.split()]


AZURE = [
    *["pelvis", "spine_navel", "spine_chest", "neck"],
    *_both("clavicle shoulder elbow wrist hand handtip thumb"),
    *_both("hip knee ankle foot"),
    *["head", "nose", *_both("eye ear")],
]
KINECT = [
    *["spine_base", "spine_mid", "neck", "head"],
    *_both("shoulder elbow wrist hand"),
    *_both("hip knee ankle foot"),
    *["spine_shoulder", *_both("hand_tip thumb")],
]
NUITRACK = [
    *["head", "neck", "torso", "waist"],
    *_both("collar shoulder elbow wrist hand", "{side}_{part}"),
    *_both("hip knee ankle", "{side}_{part}"),
]
ZED_18 = [
    *[
        "nose",
        "neck",
        "shoulder_right",
        "elbow_right",
        "wrist_right",
        "shoulder_left",
        "elbow_left",
        "wrist_left",
    ],
    *["hip_right", "knee_right", "ankle_right", "hip_left", "knee_left", "ankle_left"],
    *["eye_right", "eye_left", "ear_right", "ear_left"],
]
ZED_34 = [*AZURE, *_both("heel")]
_PAIRED = "eye ear clavicle shoulder elbow wrist hip knee ankle toe toe heel hand hand hand hand"
ZED_38 = [
    "pelvis",
    "spine",
    "spine",
    "spine",
    "neck",
    "nose",
    *(j for p in _PAIRED.split() for j in _both(p)),
]

_NEAREST = {
    "head": "nose eye ear",
    "neck": "spine_shoulder spine_chest clavicle collar",
    "pelvis": "spine_base spine_mid spine_navel spine torso waist",
    "wrist": "hand handtip hand_tip thumb",
    "ankle": "foot heel toe",
}
_CORE_PART = {part: core for core, parts in _NEAREST.items() for part in parts.split()}
EPOCH = 1_800_000_000


def _core_index(name):
    side = next((side for side in ("left", "right") if side in name), "")
    part = name.replace(side, "").strip("_")
    part = _CORE_PART.get(part, part)
    return CORE_JOINTS.index(part if part in CORE_JOINTS else f"{side}_{part}")


def _rows(frames, order, scale=1, unseen=0.0):
    """(time, body, positions, states), with each of a tracker's joints put on the nearest core joint."""
    joints = (frames.joints[:, [_core_index(name) for name in order]].astype(float) * scale).round(4)
    states = 2 * np.isfinite(joints[..., 0])
    joints[states == 0] = unseen
    return zip(frames.times.tolist(), frames.bodies, joints.tolist(), states.tolist(), strict=True)


def _frames(*arguments, **options):
    return (
        (time, list(rows)) for time, rows in groupby(_rows(*arguments, **options), key=lambda row: row[0])
    )


def _table(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def _flat(joints, states=None):
    if states is None:
        return [value for joint in joints for value in joint]
    return [value for joint, state in zip(joints, states, strict=True) for value in (*joint, state)]


def _camel(name):
    return name.title().replace("_", "")


def own_csv(frames, scale=1):
    header = ["time", "body", *(f"{joint}_{axis}" for joint in CORE_JOINTS for axis in "xyz")]
    rows = ([t, body, *_flat(joints)] for t, body, joints, _ in _rows(frames, CORE_JOINTS, scale, np.nan))
    return _table([header, *rows]).replace("nan", "")


def azure_json(frames):
    def body(_, name, joints, __):
        return {"body_id": int(name), "joint_orientations": [[1, 0, 0, 0]] * 32, "joint_positions": joints}

    listed = [
        {
            "bodies": [body(*row) for row in rows],
            "frame_id": n,
            "num_bodies": len(rows),
            "timestamp_usec": round(t * 1e6),
        }
        for n, (t, rows) in enumerate(_frames(frames, AZURE, 1000))
    ]
    names = [name.upper() for name in AZURE]
    return json.dumps(
        {"bone_list": [names[:2]], "frames": listed, "joint_names": names, "source_file": "a.mkv"}
    )


def zed_json(frames, order=ZED_18, as_objects=False):
    def body(_, name, joints, __):
        keypoints = [dict(zip("xyz", joint, strict=True)) for joint in joints] if as_objects else joints
        return {"id": int(name), "tracking_state": "OK", "position": joints[0], "keypoint": keypoints}

    return json.dumps(
        {
            str(round((EPOCH + t) * 1e3)): {
                "is_tracked": True,
                "timestamp": EPOCH * 10**9 + round(t * 1e9),
                "body_list": [body(*row) for row in rows],
            }
            for t, rows in _frames(frames, order, unseen=np.nan)
        }
    )


def kinectron_json(frames, timed=True):
    def joint(position, state):
        return {"depthX": 0.5, "trackingState": state} | {
            f"camera{a}": v for a, v in zip("XYZ", position, strict=True)
        }

    return json.dumps(
        [
            {"bodyIndex": 0, "tracked": True, "trackingId": str(2**56 + int(body))}
            | {"joints": list(map(joint, joints, states))}
            | ({"record_startime": EPOCH * 1000, "record_timestamp": round(t * 1e3)} if timed else {})
            for t, body, joints, states in _rows(frames, KINECT, unseen=1.0)
        ]
    )


def kinect_json_lines(frames):
    def body(_, name, joints, states):
        named = {
            _camel(joint): {
                "Position": dict(zip("XYZ", at, strict=True)),
                "TrackingState": "Tracked" if state else "NotTracked",
            }
            for joint, at, state in zip(KINECT, joints, states, strict=True)
        }
        return {"TrackingId": 2**56 + int(name), "IsTracked": True, "Joints": named}

    return "".join(
        json.dumps(
            {
                "Time": datetime.fromtimestamp(EPOCH + t, UTC).isoformat(),
                "Bodies": [
                    *(body(*row) for row in rows),
                    {"IsTracked": False, "TrackingId": 0, "Joints": {}},
                ],
            }
        )
        + "\n"
        for t, rows in _frames(frames, KINECT, unseen=1.0)
    )


def ntu_skeleton(frames, fps=30):
    by_frame = {round(t * fps): rows for t, rows in _frames(frames, KINECT)}
    lines = [[max(by_frame) + 1]]
    for number in range(max(by_frame) + 1):
        lines.append([len(rows := by_frame.get(number, []))])
        for _, body, joints, states in rows:
            lines += [[2**56 + int(body), 0, 1, 1, 1, 1, 0, 0.1, 0.2, 2], [25]]
            lines += [
                [x, y, z, 256 + 50 * x, 212 + 50 * y, 9, 9, 1, 0, 0, 0, state]
                for (x, y, z), state in zip(joints, states, strict=True)
            ]
    return _table(lines, " ")


def azure_table(frames):
    header = ["timestamp", "body_idx", *(f"{joint.upper()} ({field})" for joint in AZURE for field in "xyzc")]
    rows = ([round(t * 1e6), body, *_flat(j, s)] for t, body, j, s in _rows(frames, AZURE, 1000, 1.0))
    return _table([header, *rows], ";")


def azure_numbered(frames):
    header = ["Frame", "Time (ms)", "BodyID", *(f"joint{n}_{axis}" for n in range(32) for axis in "xyz")]
    rows = (
        [round(t * 30), t * 1e3, body, *_flat(joints)] for t, body, joints, _ in _rows(frames, AZURE, 1000)
    )
    return _table([header, *rows])


def azure_headerless(frames):
    """Each joint has its number before it, and a quaternion and a confidence after."""
    return _table(
        [
            round(t * 1e6),
            body,
            *(v for n in range(32) for v in (n, *joints[n], 0.7, 0.1, 0.1, 0.7, states[n])),
        ]
        for t, body, joints, states in _rows(frames, AZURE, 1000, 1.0)
    )


def kinect_table(frames):
    header = [
        "Timestamp",
        "TrackingId",
        *(f"{_camel(j)}_{f}" for j in KINECT for f in ("x", "y", "z", "State")),
    ]
    words = {0: "NotTracked", 2: "Tracked"}
    rows = (
        [
            f"{datetime.fromtimestamp(EPOCH + t, UTC):%d/%m/%Y %H:%M:%S.%f}",
            2**56 + int(body),
            *_flat(joints, [words[state] for state in states]),
        ]
        for t, body, joints, states in _rows(frames, KINECT, unseen=1.0)
    )
    return _table([header, *rows])


def kinect_headerless(frames):
    rows = _rows(frames, KINECT, unseen=1.0)
    return _table([round(t * 1e7), 2**56 + int(body), *_flat(j, s), ""] for t, body, j, s in rows)


def kinect_long(frames, header=True):
    rows = (
        [t, body, _camel(name), *joint, state]
        for t, body, joints, states in _rows(frames, KINECT, unseen=1.0)
        for name, joint, state in zip(KINECT, joints, states, strict=True)
    )
    names = ["time", "body", "JointType", "Position.X", "Position.Y", "Position.Z", "TrackingState"]
    return _table([names] * header + list(rows))


def nuitrack_table(frames):
    upper = ["Timestamp", "Timestamp", "Header", *(f"joint_{joint}" for joint in NUITRACK for _ in "xyz"), ""]
    lower = ["sec", "nsec", "id", *"xyz" * 20, ""]
    rows = (
        [*divmod(EPOCH * 10**9 + round(t * 1e9), 10**9), body, *_flat(joints), ""]
        for t, body, joints, _ in _rows(frames, NUITRACK, 1000)
    )
    return _table([upper, lower, *rows]).replace("\n", "\n\n")


def nuitrack_headerless(frames):
    return _table(([t, body, *_flat(joints)] for t, body, joints, _ in _rows(frames, NUITRACK, 1000)), " ")


# Each with the format that it should be taken for, and the time at which its clock starts.
EXPORTS = {
    "own.csv": (own_csv, "gatewatch csv", 0),
    "azure.json": (azure_json, "azure-kinect json", 0),
    "zed18.json": (zed_json, "zed-18 json", EPOCH),
    "zed34.json": (lambda frames: zed_json(frames, ZED_34), "zed-34 json", EPOCH),
    "zed38.json": (lambda frames: zed_json(frames, ZED_38, as_objects=True), "zed-38 json", EPOCH),
    "kinectron.json": (kinectron_json, "kinect-v2 json", 0),
    "kinect.jsonl": (kinect_json_lines, "kinect-v2 json", EPOCH),
    "S001C001P001R001A001.skeleton": (ntu_skeleton, "ntu skeleton", 0),
    "azure.csv": (azure_table, "azure-kinect table", 0),
    "azure-numbered.csv": (azure_numbered, "azure-kinect table", 0),
    "azure-headerless.csv": (azure_headerless, "azure-kinect table", 0),
    "kinect.csv": (kinect_table, "kinect-v2 table", EPOCH),
    "kinect-headerless.csv": (kinect_headerless, "kinect-v2 table", 0),
    "kinect-long.csv": (kinect_long, "kinect-v2 table", 0),
    "kinect-long-headerless.csv": (lambda frames: kinect_long(frames, header=False), "kinect-v2 table", 0),
    "nuitrack.csv": (nuitrack_table, "nuitrack table", EPOCH),
    "nuitrack-headerless.txt": (nuitrack_headerless, "nuitrack table", 0),
}
