import tarfile

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewatch.encoders.infrared_crop import InfraredCrop
from gatewatch.errors import GatewatchError
from gatewatch.models.cascade import Cascade
from gatewatch.readers.trackers import KINECT_V2
from gatewatch.skeleton import CORE_JOINTS, stature
from gatewatch_training.datasets import Example, split_by_person
from gatewatch_training.datasets.gates import gate_examples
from gatewatch_training.datasets.msr import read_msr
from gatewatch_training.datasets.ntu import read_ntu
from gatewatch_training.datasets.sources import Source
from gatewatch_training.datasets.utd import read_utd
from gatewatch_training.recipes import recipe_named
from gatewatch_training.train import train


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 12)), min_size=1),
    st.floats(0, 0.9),
    st.integers(0, 9),
)
def test_a_split_shares_no_person_and_leaves_every_class_in_training(rows, share, seed):
    examples = [Example(None, label, str(person)) for label, person in rows]

    training, validation = split_by_person(examples, share, seed)

    assert len(training) + len(validation) == len(examples)
    assert not {e.person for e in training} & {e.person for e in validation}
    assert {e.label for e in training} == {e.label for e in examples}


def unpacked(reference_data, name, folder):
    with tarfile.open(reference_data / "data" / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / name


def assert_stands_upright(clip):
    core = clip.select(CORE_JOINTS).person
    assert 1.3 < stature(core) < 2.1
    assert np.ptp(core[0], axis=0).argmax() == 2
    assert core[0, CORE_JOINTS.index("head"), 2] == core[0, :, 2].max()
    assert core[0, CORE_JOINTS.index("left_hip"), 0] > core[0, CORE_JOINTS.index("right_hip"), 0]


def test_msr_action3d_has_its_customary_split(reference_data, tmp_path):
    folder = unpacked(reference_data, "msr-action3d", tmp_path)
    training, test = (read_msr(folder, "all", test).examples for test in (False, True))

    assert (len(training), len(test)) == (284, 273)
    assert {example.person for example in training} == {"s01", "s03", "s05", "s07", "s09"}
    assert len({example.label for example in read_msr(folder, "AS3", test=True).examples}) == 8
    assert_stands_upright(training[0].clip)


def test_utd_mhads_crop_holds_the_person(reference_data, tmp_path):
    examples = read_utd(unpacked(reference_data, "utd-mhad", tmp_path), test=True).examples
    clip = examples[0].with_infrared()

    cropped, whole = (InfraredCrop(crop=crop).encode(clip.infrared) > 30 for crop in (True, False))

    assert len(examples) == 430
    assert cropped.mean() > 2 * whole.mean()
    assert not cropped[:, :, [0, -1]].any()
    assert_stands_upright(clip)


def write_ntu(folder, name, bodies, video=True):
    """`bodies` maps each id to the frames that it is in, of 12, and how far it walks in each."""
    standing = next(
        e.clip.person[20]
        for e in gate_examples(20, 0)
        if e.label == "normal" and np.isfinite(e.clip.person[20]).all()
    )
    order = [CORE_JOINTS.index(n) if n in CORE_JOINTS else 0 for n in KINECT_V2.map.native_order]
    lines = ["12"]
    for frame in range(12):
        present = [(body, step) for body, (frames, step) in bodies.items() if frame in frames]
        lines.append(str(len(present)))
        for body, step in present[:: -1 if frame % 2 else 1]:
            lines += [f"{body} 0 1 1 1 1 0 0.1 0.1 2", "25"]
            for x, y, z in standing[order] + [step * frame, 3, 0]:
                lines.append(f"{-x:.4f} {z:.4f} {y:.4f} {30 + 20 * x:.2f} {50 - 20 * z:.2f} 0 0 1 0 0 0 2")
    (folder / f"{name}.skeleton").write_text("\r\n".join(lines) + "\r\n")
    if video:
        writer = cv2.VideoWriter(
            str(folder / f"{name}_ir.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (80, 64)
        )
        for frame in range(12):
            writer.write(np.full((64, 80, 3), 20 * frame, np.uint8))
        writer.release()


@pytest.fixture(scope="module")
def ntu(tmp_path_factory):
    folder, walker = tmp_path_factory.mktemp("ntu"), {72057594037931101: (range(12), 0.05)}
    write_ntu(folder, "S001C001P001R001A001", {7: (range(12), 0), **walker, 9: (range(6, 12), 0.02)})
    write_ntu(folder, "S001C002P002R001A002", walker)
    write_ntu(folder, "S001C003P003R001A001", walker)
    write_ntu(folder, "S001C002P004R001A002", walker, video=False)
    write_ntu(folder, "S001C002P005R001A001", {})
    (folder / "S001C002P008R001A001.skeleton").write_text("12\n1\n")
    return folder


@pytest.mark.parametrize(
    ("protocol", "test", "infrared", "people", "skipped"),
    [
        ("cross-subject", False, False, ["P001", "P002", "P004"], 2),
        ("cross-subject", False, True, ["P001", "P002"], 3),
        ("cross-subject", True, True, ["P003"], 0),
        ("cross-view", False, True, ["P002", "P003"], 3),
        ("cross-view", True, True, ["P001"], 0),
    ],
)
def test_ntus_protocols_skip_and_count_bad_samples(ntu, protocol, test, infrared, people, skipped):
    read = read_ntu(ntu, protocol, test, infrared)
    assert ([example.person for example in read.examples], len(read.skipped)) == (people, skipped)


def test_ntus_bodies_are_slotted_by_id_and_furniture_is_dropped(ntu):
    clip = read_ntu(ntu, "cross-view", test=True, infrared=True).examples[0].with_infrared()

    np.testing.assert_allclose(np.diff(clip.person[:, 0, 0]), 0.05, atol=1e-3)
    np.testing.assert_allclose(np.diff(clip.other[6:, 0, 0]), 0.02, atol=1e-3)
    assert np.isnan(clip.other[:6]).all()
    assert len(clip.infrared.frames) == 12
    assert clip.infrared.box[0] > 0


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("ntu-densenet", ["network.depth=7"]),
        ("ntu-fusion", ["network.pose_width=8", "network.infrared_width=8", "encoding.infrared.size=16"]),
    ],
)
def test_ntus_recipes_train_on_its_files_but_cannot_judge_a_gate(ntu, tmp_path, name, changes):
    recipe = recipe_named(name).changed(["schedule.epochs=1", "pretraining={}", *changes])
    data, held_out = Source(ntu, infrared=name == "ntu-fusion").for_training(recipe.data, seed=0)

    card = train(recipe, data, held_out, tmp_path).card

    assert (card.classes, len(card.encoding.joints), card.rendered_infrared) == (("A001", "A002"), 25, False)
    with pytest.raises(GatewatchError, match="this one has A001, A002"):
        Cascade.load(str(tmp_path))
