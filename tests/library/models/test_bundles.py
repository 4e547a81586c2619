import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from gatewatch.errors import InputError
from gatewatch.events import BEHAVIOURS
from gatewatch.models import load_model
from gatewatch.models.bundle import BUNDLED, CARD, GRAPH, WEIGHTS, Bundle, bundled_names
from gatewatch.models.runtimes import onnx_runtime, openvino_runtime
from gatewatch_training.datasets.gates import gate_examples


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(BUNDLED / "swift", tmp_path / "copy")


@pytest.fixture(scope="module")
def examples():
    return gate_examples(60, seed=77, split="validation", infrared=True)


def test_the_bundled_models_fit_in_15_megabytes():
    assert bundled_names() == ["densenet", "fusion", "swift"]
    assert sum(path.stat().st_size for path in BUNDLED.rglob("*")) <= 15_000_000
    assert Bundle.open("fusion").card.rendered_infrared


@pytest.mark.parametrize("name", bundled_names())
def test_a_bundled_model_reads_fresh_passages_alike_in_each_runtime(name, examples):
    model = load_model(name)
    clips = [e.with_infrared() if model.card.encoding.infrared else e.clip for e in examples]
    graph, inputs = Bundle.open(name).read(GRAPH), model.card.encoding.encode(clips)

    probabilities = model.predict(clips)

    assert model.card.classes == BEHAVIOURS
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-5)
    assert np.mean(probabilities.argmax(1) == [BEHAVIOURS.index(e.label) for e in examples]) >= 0.9
    assert np.mean(onnx_runtime(graph)(inputs).argmax(1) == openvino_runtime(graph)(inputs).argmax(1)) > 0.98
    assert model.predict([]).shape == (0, 3)


def edit_card(**changes):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        (GRAPH, lambda path: path.write_bytes(path.read_bytes()[:-1]), "does not match its checksum"),
        (WEIGHTS, lambda path: path.write_bytes(b""), "does not match its checksum"),
        (GRAPH, lambda path: path.unlink(), "damaged: No such file"),
        (CARD, lambda path: path.unlink(), r"neither a bundled model \(densenet, fusion, swift\)"),
        (CARD, lambda path: path.write_text("{"), "card is damaged"),
        (CARD, lambda path: path.write_text("[]"), "card is damaged"),
        (CARD, edit_card(temperature=0), "card is damaged: temperature"),
        (CARD, edit_card(format_version=2, more=1), "format 2, from a newer Gatewatch"),
        (CARD, edit_card(classes=["normal", "jump_over"]), "does not fit its card"),
        (CARD, edit_card(encoding={"skeleton": {"kind": "spmf"}}), "does not fit its card"),
    ],
)
def test_a_damaged_bundle_gets_one_clear_error(folder, file, damage, message):
    damage(folder / file)
    with pytest.raises(InputError, match=message) as caught:
        load_model(folder)
    assert str(folder) in str(caught.value)


def test_serving_loads_no_torch_and_no_telemetry():
    script = """
import os, sys
from gatewatch.models import load_model
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
load_model("swift"), load_model("densenet")
assert not {"torch", "scipy", "cv2", "openvino"} & set(sys.modules)
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
load_model("fusion")
assert "openvino" in sys.modules and not {"torch", "openvino_telemetry"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
