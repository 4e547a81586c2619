from dataclasses import replace

import numpy as np
import pytest
import torch

from gatewatch.errors import GatewatchError, InputError
from gatewatch.events import BEHAVIOURS
from gatewatch.models import load_model, softmax
from gatewatch.models.bundle import GRAPH, INT8_GRAPH, WEIGHTS, Bundle
from gatewatch.models.runtimes import onnx_runtime
from gatewatch_training import export
from gatewatch_training.datasets import DataSet
from gatewatch_training.datasets.gates import gate_examples
from gatewatch_training.recipes import RECIPES, recipe_named
from gatewatch_training.train import CHECKPOINT, train

SLIM = ["network.pose_width=8", "network.infrared_width=8", "pretraining={}"]
SMALL_CROP = ["encoding.infrared.size=16", "encoding.infrared.frames=4"]


@pytest.fixture(scope="module")
def examples():
    return gate_examples(400, seed=1, infrared=True)


def run(name, examples, folder, *changes, **options):
    recipe = recipe_named(name).changed(["schedule.epochs=1", *changes])
    return train(recipe, DataSet(examples, "Simulated."), [], folder, **options)


def test_swift_learns_and_its_bundle_serves_what_its_card_says(examples, tmp_path):
    recipe = recipe_named("swift").changed(
        ["schedule.epochs=6", "schedule.batch_size=32", "network.width=32"]
    )
    held_out = gate_examples(100, seed=1, split="validation")

    card = train(recipe, DataSet(examples, "Simulated."), held_out, tmp_path / "mine").card

    served = load_model(tmp_path / "mine").predict([example.clip for example in held_out]).argmax(1)
    accuracy = np.mean(served == [BEHAVIOURS.index(example.label) for example in held_out])
    assert accuracy == pytest.approx(card.scores["validation_accuracy"], abs=1e-4)
    assert accuracy > 0.85
    assert (card.name, card.classes, card.rendered_infrared) == ("mine", BEHAVIOURS, False)
    assert card.temperature != 1
    assert len(Bundle.open(tmp_path / "mine").history()) == 6


@pytest.mark.parametrize(
    ("changes", "inputs"),
    [
        (["encoding.infrared=null"], ["skeleton"]),
        (["encoding.skeleton=null", *SMALL_CROP, "encoding.infrared.crop=false"], ["infrared"]),
        ([*SMALL_CROP, "augmentation.video.shift=0.1", "schedule.mixup=0.2"], ["skeleton", "infrared"]),
    ],
    ids=["pose", "ir", "fusion"],
)
def test_each_of_fusions_streams_trains_and_serves_alone(examples, tmp_path, changes, inputs):
    bundle = run("fusion", examples[:24], tmp_path, *SLIM, *changes)

    clips = [example.with_infrared() for example in examples[24:26]]
    encoded = bundle.card.encoding.encode(clips)
    logits = export.restore(bundle)(*map(torch.as_tensor, encoded.values())).detach().numpy()
    assert list(encoded) == inputs
    assert bundle.card.rendered_infrared == ("infrared" in inputs)
    np.testing.assert_allclose(load_model(tmp_path).predict(clips), softmax(logits), atol=0.02)


def test_paper_size_fusion_takes_a_step_and_exports_with_an_int8_form(examples, tmp_path):
    pair = [replace(example, label=label) for example, label in zip(examples, BEHAVIOURS[:2], strict=False)]
    joints = ["encoding.joints=[pelvis, neck, head]", "encoding.skeleton.origin=[pelvis]"]

    bundle = run("ntu-fusion", pair, tmp_path, "pretraining={}", *joints)

    network = export.restore(bundle)
    assert export.input_shapes(bundle.card.encoding) == {
        "skeleton": (3, 224, 224),
        "infrared": (20, 112, 112),
    }
    assert round(sum(weight.numel() for weight in network.parameters()) / 1e6, 1) == 42.8
    assert network.streams["infrared"].stem[1].bias.abs().max() > 0  # It starts at zero.
    clips = [examples[2].with_infrared()]
    exact = onnx_runtime(bundle.read(GRAPH))(bundle.card.encoding.encode(clips))
    assert len(bundle.read(INT8_GRAPH)) < len(bundle.read(GRAPH)) / 3
    assert bundle.card.close_call > 0
    np.testing.assert_allclose(load_model(tmp_path).predict(clips), softmax(exact), atol=0.05)


def test_a_resumed_run_ends_with_the_same_weights(examples, tmp_path):
    changes = ["schedule.epochs=3", "network.depth=7", "network.dropout=0.2", "augmentation.movement.turn=9"]
    changes.append("augmentation.picture={crop: 0.1, flip: 0.5, blur: 0.5}")

    def interrupt(done, history):
        if done > 1.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("densenet", examples[:40], tmp_path / "stopped", *changes, on_progress=interrupt)
    with pytest.raises(InputError, match="other settings or data"):
        run("densenet", examples[1:41], tmp_path / "stopped", *changes)
    heard = []
    resumed = run(
        "densenet", examples[:40], tmp_path / "stopped", *changes, on_progress=lambda d, _: heard.append(d)
    )

    assert heard[0] > 1
    assert resumed.read(WEIGHTS) == run("densenet", examples[:40], tmp_path / "whole", *changes).read(WEIGHTS)
    assert not (tmp_path / "stopped" / CHECKPOINT).exists()


def test_transfer_keeps_known_classes_and_adds_new_ones(examples, tmp_path):
    renamed = [replace(e, label="crawl") if e.label == "sneak_under" else e for e in examples[:30]]

    bundle = run("fine-tune", renamed, tmp_path, "schedule.learning_rate=1.0e-9")

    before, after = export.restore(Bundle.open("swift")), export.restore(bundle)
    assert bundle.card.classes == ("normal", "jump_over", "crawl")
    assert "Started from swift" in bundle.card.training_data
    torch.testing.assert_close(after.classifier.weight[:2], before.classifier.weight[:2])
    assert not torch.allclose(after.classifier.weight[2], before.classifier.weight[2])


def test_an_export_that_disagrees_with_torch_is_not_written(examples, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "onnx_runtime", lambda graph: lambda inputs: np.float32([[9, 0, 0]]))
    with pytest.raises(GatewatchError, match="differ from torch's"):
        run("swift", examples[:20], tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [CHECKPOINT]


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_survives_its_json(name):
    assert RECIPES[name].changed([]) == RECIPES[name]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("schedule.epoch=3", r"schedule\.epoch: Unexpected"),
        ("schedule.epochs=0", "greater than 0"),
        ("network.depth=17", r"3N \+ 4"),
        ("encoding.skeleton.size=0", "size"),
        ("encoding.skeleton=null", "reads"),
        ("encoding.skeleton={kind: kinematics}", "reads"),
        ("shedule.epochs=3", "cannot set shedule"),
        ("epochs", "a setting and a value"),
    ],
)
def test_a_bad_setting_is_named(change, message):
    with pytest.raises(GatewatchError, match=message):
        recipe_named("densenet").changed([change])
