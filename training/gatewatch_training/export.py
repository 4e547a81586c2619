"""Networks to servable bundles, and back."""

import io
import warnings
from pathlib import Path

import numpy as np
import torch
from pydantic import TypeAdapter
from safetensors.torch import load, save
from torch import nn

from gatewatch.encoders import Encoding, Inputs
from gatewatch.errors import GatewatchError
from gatewatch.models import Model, softmax
from gatewatch.models.bundle import GRAPH, INT8_GRAPH, WEIGHTS, Bundle
from gatewatch.models.card import Card
from gatewatch.models.runtimes import onnx_runtime
from gatewatch_training.accelerate import TorchRuntime
from gatewatch_training.batches import Batches
from gatewatch_training.device import Device
from gatewatch_training.networks import Shapes
from gatewatch_training.networks.densenet import DenseNet
from gatewatch_training.networks.fusion import Fusion
from gatewatch_training.networks.swift import Swift
from gatewatch_training.quantise import close_call, quantised

Architecture = Swift | DenseNet | Fusion
TOLERANCE = 1e-3
"""The most that an exported graph's probabilities may differ from torch's."""
CHECKED_CLIPS = 4
INT8_FROM = 20_000_000
"""Bytes. A larger graph also gets an int8 form."""
INT8_CLIPS = 64
"""How many clips set its ranges, and how many others measure its error."""


def input_shapes(encoding: Encoding) -> Shapes:
    return {name: batch.shape[1:] for name, batch in encoding.blank().items()}


def architecture_of(card: Card) -> Architecture:
    return TypeAdapter[Architecture](Architecture).validate_python(card.network)


def restore(bundle: Bundle) -> nn.Module:
    """The bundle's network in torch, ready to predict."""
    card = bundle.card
    network = architecture_of(card).build(input_shapes(card.encoding), len(card.classes))
    network.load_state_dict(load(bundle.read(WEIGHTS)))
    return network.eval()


def load_on_device(name_or_folder: str, device: str = "cuda") -> Model:
    """`load_model` for a replica that has a GPU."""
    bundle = Bundle.open(name_or_folder)
    return Model(bundle.card, TorchRuntime(restore(bundle), Device.choose(device)))


def export(network: nn.Module, card: Card, clips: Batches, folder: Path) -> Bundle:
    """Writes the bundle, once its graph gives torch's answers on some of `clips`."""
    rows = np.random.default_rng(0).permutation(len(clips)).tolist()
    files = {GRAPH: _graph(network.cpu().eval(), clips.plain(rows[:CHECKED_CLIPS]))}
    if len(files[GRAPH]) > INT8_FROM:
        singly = [clips.plain([row]) for row in rows[: 2 * INT8_CLIPS]]
        files[INT8_GRAPH] = quantised(files[GRAPH], singly[::2])
        card = card.model_copy(
            update={"close_call": close_call(files[GRAPH], files[INT8_GRAPH], singly[1::2])}
        )
    files[WEIGHTS] = save({name: value.contiguous() for name, value in network.state_dict().items()})
    return Bundle.write(folder, card, files)


def _graph(network: nn.Module, samples: Inputs) -> bytes:
    tensors = tuple(torch.as_tensor(batch) for batch in samples.values())
    graph = io.BytesIO()
    # The tracing exporter takes a tenth of the time, and writes none of this machine's paths in the graph.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            network,
            tuple(tensor[:1] for tensor in tensors),
            graph,  # type: ignore[arg-type]
            input_names=list(samples),
            output_names=["logits"],
            dynamic_axes={name: {0: "clips"} for name in (*samples, "logits")},
            opset_version=17,
            dynamo=False,
        )
        expected = softmax(network(*tensors).numpy())
    gap = np.abs(softmax(onnx_runtime(graph.getvalue())(samples)) - expected).max()
    if not gap <= TOLERANCE:
        raise GatewatchError(f"the exported model's probabilities differ from torch's by {gap:.2g}")
    return graph.getvalue()
