import json

import cv2
import pytest

from gatewatch.errors import GatewatchError, InputError
from gatewatch.models.bundle import Bundle
from gatewatch.models.cascade import Cascade
from gatewatch_training.datasets.gates import gate_examples
from gatewatch_training.datasets.own import read_class_folders, read_labelled_recording
from gatewatch_training.simulator import Scenario, simulate
from tests.support import gatewatch


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    folder = tmp_path_factory.mktemp("station")
    simulation = simulate(Scenario(seconds=60, seed=3, fraud_share=0.6, fps=15))
    simulation.write(folder)
    rows = [f"{truth.time:.2f},{truth.gate},{truth.behaviour}" for truth in simulation.truth]
    (folder / "labels.csv").write_text("\n".join(["time,gate,label", *rows]))
    return folder, simulation.truth


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, spelling = tmp_path_factory.mktemp("clips"), {"jump_over": "Jump over"}
    for number, example in enumerate(gate_examples(30, seed=5)):
        path = (
            folder / spelling.get(example.label, example.label) / f"person-{number % 10}" / f"{number}.clip"
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(example.clip.pack())
    (folder / "normal" / "broken.clip").write_bytes(b"\x00")
    (folder / "normal" / ".DS_Store").write_bytes(b"\x00")
    return folder


def labelled(station, table):
    folder, _ = station
    return read_labelled_recording(folder / "skeletons.csv", table, folder / "site.yaml", None)


def test_class_folders_give_labels_and_people(clips):
    read = read_class_folders(clips, None, None)

    assert {example.label for example in read.examples} == {"normal", "jump_over", "sneak_under"}
    assert (len(read.examples), len({example.person for example in read.examples})) == (30, 10)
    assert len(read.skipped) == 1
    assert "broken.clip: the clip is damaged" in read.skipped[0]


def test_labelled_times_find_their_passages(station, tmp_path):
    folder, truth = station
    (tmp_path / "labels.csv").write_text((folder / "labels.csv").read_text() + "\n900,gate-1,normal")

    read = labelled(station, tmp_path / "labels.csv")

    assert [example.label for example in read.examples] == [one.behaviour for one in truth]
    assert len(read.skipped) == 1
    assert f"line {len(truth) + 2}: nobody crosses" in read.skipped[0]


def test_two_labels_for_one_passage_are_refused(station, tmp_path):
    first = station[1][0]
    rows = [f"{first.time},{first.gate},{label}" for label in ("normal", "jump_over")]
    (tmp_path / "labels.csv").write_text("\n".join(["time,gate,label", *rows]))
    with pytest.raises(InputError, match="line 3: line 2 gives this passage another label"):
        labelled(station, tmp_path / "labels.csv")


def test_recordings_with_no_site_train_a_model_that_no_gate_will_use(tmp_path):
    for seed, label in enumerate(["normal", "jump_over"]):
        simulate(Scenario(seconds=20, seed=seed, fps=10)).write(tmp_path / "take", replace=True)
        (tmp_path / "set" / label).mkdir(parents=True)
        (tmp_path / "take" / "skeletons.csv").rename(tmp_path / "set" / label / "take.csv")
    options = ["--data", tmp_path / "set", "--out", tmp_path / "model", "--set", "schedule.epochs=1"]

    for recipe in ("swift", "densenet"):
        with pytest.raises(GatewatchError, match="add --site"):
            gatewatch("train", recipe, *options)
    anywhere = ["--set", "encoding.skeleton.at_gate=false"]
    gatewatch("train", "densenet", *options, *anywhere, "--set", "network.depth=7")
    gatewatch("train", "swift", *options, *anywhere, "--out", tmp_path / "swift")

    with pytest.raises(InputError, match="no gate in them"):
        Cascade.load(str(tmp_path / "model"))


def test_a_station_fine_tunes_compares_and_serves(station, clips, tmp_path):
    folder, truth = station
    model, recording, site = tmp_path / "ours", folder / "skeletons.csv", ["--site", folder / "site.yaml"]
    training = ["train", "fine-tune", "--data", clips, "--out", model, "--set", "schedule.epochs=2"]
    evaluation = ["evaluate", model, "--data", recording, *site, "--labels", folder / "labels.csv"]

    assert "Skipped 1:" in gatewatch(*training).stderr
    result = json.loads(gatewatch(*evaluation, "--against", "swift", "--json", "--pictures", tmp_path).stdout)
    lines = gatewatch("analyze", recording, *site, "--model", model, "--json").stdout.splitlines()

    assert result["accuracy"]["of"] == len(truth) == len(lines)
    assert result["accuracy"]["value"] > 0.85
    assert result["frauds_caught"]["value"] > 0.8
    assert result["against"]["model"] == "swift"
    assert json.loads(lines[0])["opinions"][0]["model"] == "ours"
    assert "False alerts in 1,000" in gatewatch(*evaluation).stdout
    assert all(cv2.imread(str(tmp_path / name)).std() > 10 for name in ("confusion.png", "learning.png"))
    with pytest.raises(InputError, match="already here"):
        gatewatch(*training)


def test_fine_tuning_keeps_a_class_that_the_station_has_no_clip_of(station, tmp_path):
    folder, _ = station
    rows = [row for row in (folder / "labels.csv").read_text().splitlines() if "sneak_under" not in row]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    data = [
        "--data",
        folder / "skeletons.csv",
        "--site",
        folder / "site.yaml",
        "--labels",
        tmp_path / "labels.csv",
    ]

    gatewatch("train", "fine-tune", *data, "--out", tmp_path / "ours", "--set", "schedule.epochs=2")

    assert "sneak_under" in Bundle.open(tmp_path / "ours").card.classes
    result = json.loads(gatewatch("evaluate", tmp_path / "ours", "--examples", 100, "--json").stdout)
    assert result["classes"]["sneak_under"]["recall"]["value"] > 0.8


def test_draw_shows_infrared_only_where_the_clip_has_it(station, tmp_path):
    folder, _ = station
    gatewatch("draw", "--out", tmp_path / "simulated.png")
    gatewatch(
        "draw",
        folder / "skeletons.csv",
        "--site",
        folder / "site.yaml",
        "--at",
        30,
        "--out",
        tmp_path / "own.png",
    )

    simulated, own = (cv2.imread(str(tmp_path / name)) for name in ("simulated.png", "own.png"))
    assert simulated.shape[0] > own.shape[0]
    assert own.std() > 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "nonesuch"], "choose from swift"),
        (["train", "fine-tune"], "--data"),
        (["train", "msr-swift", "--data", "."], "no clips here"),
        (["train", "swift", "--data", "missing"], "no such file"),
        (["evaluate", "nonesuch"], "neither a bundled model"),
    ],
)
def test_a_mistaken_command_says_why(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GatewatchError, match=message):
        gatewatch(*arguments)
    assert not list(tmp_path.iterdir())
