import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from safetensors.torch import save_file

from gatewatch.errors import GatewatchError, InputError
from gatewatch_training.accelerate import TorchRuntime
from gatewatch_training.device import Device
from gatewatch_training.networks.densenet import DenseNet, Elu
from gatewatch_training.networks.fusion import AlongTime, Fusion
from gatewatch_training.transfer import load_stream

SLIM = Fusion(pose_width=8, infrared_width=8)
BOTH = {"skeleton": (3, 32, 32), "infrared": (4, 32, 32)}


def parameters(network):
    return sum(weight.numel() for weight in network.parameters())


@pytest.mark.parametrize(("depth", "millions"), [(16, 0.13), (28, 0.47), (40, 1.02)])
def test_densenets_have_the_papers_parameter_counts(depth, millions):
    assert round(parameters(DenseNet(depth=depth).build({}, 8)) / 1e6, 2) == millions


def test_the_quick_elu_has_torchs_values_and_gradients():
    values = torch.linspace(-9, 9, 101, requires_grad=True)
    ours, theirs = Elu().train()(values), torch.nn.functional.elu(values)

    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(output.sum(), values) for output in (ours, theirs)))


@pytest.mark.parametrize(
    ("stream", "reference", "shape", "count"),
    [
        ("pose", torchvision.models.resnet18, BOTH["skeleton"], 11_176_512),
        ("infrared", torchvision.models.video.r2plus1d_18, BOTH["infrared"], 31_300_125),
    ],
)
def test_a_stream_is_torchvisions_network_and_loads_its_file(tmp_path, stream, reference, shape, count):
    theirs = reference().eval()
    torch.save(theirs.state_dict(), tmp_path / "weights.pth")
    theirs.fc = torch.nn.Identity()
    network = Fusion().build({"skeleton" if stream == "pose" else stream: shape}, 60).eval()

    load_stream(network, stream, str(tmp_path / "weights.pth"))

    ours, batch = network.streams[stream], torch.rand(1, *shape)
    assert parameters(ours) == parameters(theirs) == count
    with torch.no_grad():
        torch.testing.assert_close(ours(batch), theirs(ours.standardise(batch)))


def test_weights_that_do_not_fit_are_refused(tmp_path):
    network, file = SLIM.build({"skeleton": BOTH["skeleton"]}, 3), tmp_path / "weights.safetensors"
    for weights, message in [
        ({"conv1.weight": torch.zeros(64, 3, 7, 7)}, "another width"),
        ({"other": torch.zeros(1)}, r"they lack conv1\.weight"),
    ]:
        save_file(weights, file)
        with pytest.raises(InputError, match=message):
            load_stream(network, "pose", str(file))
    file.write_text("no weights")
    with pytest.raises(InputError, match="cannot load"):
        load_stream(network, "pose", str(file))
    with pytest.raises(GatewatchError, match="no infrared stream"):
        load_stream(network, "infrared", str(file))


def test_two_frames_get_the_right_gradient_in_half_precision():
    convolution, gradients = AlongTime(230, 128, (3, 1, 1), 1, (1, 0, 0), bias=False), []
    batch = torch.rand(16, 230, 2, 3, 3).contiguous(memory_format=torch.channels_last_3d)
    for device in (Device(), Device.choose("cpu")):
        with device.autocast():
            total = device.place(convolution)(batch).float().sum()
        gradients += torch.autograd.grad(total, convolution.weight)

    torch.testing.assert_close(*gradients, rtol=0.02, atol=0)


def test_the_accelerated_runtime_agrees_with_plain_torch():
    network, rng = SLIM.build(BOTH, 3).eval(), np.random.default_rng(0)
    inputs = {
        "skeleton": rng.random((3, *BOTH["skeleton"]), np.float32),
        "infrared": rng.integers(0, 255, (3, *BOTH["infrared"]), np.uint8),
    }
    expected = network(*map(torch.as_tensor, inputs.values())).detach().numpy()

    np.testing.assert_allclose(TorchRuntime(network, Device.choose())(inputs), expected, atol=0.02)


def test_the_gpu_script_runs_on_a_cpu_with_torch_alone():
    script = Path(__file__).parents[2] / "benchmarks" / "gpu.py"
    without = "import runpy, sys; sys.modules.update(pydantic=None, ray=None, kafka=None, scipy=None)"
    command = [sys.executable, "-c", f"{without}; runpy.run_path({str(script)!r}, run_name='__main__')"]

    done = subprocess.run([*command, "--device", "cpu", "--small"], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count('"ok": true') == 8
