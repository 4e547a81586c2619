"""Starting a network from weights that were trained on something else."""

from collections.abc import Sequence
from pathlib import Path
from pickle import UnpicklingError

import torch
from safetensors import SafetensorError
from safetensors.torch import load, load_file
from torch import Tensor, nn
from torchvision.models.video import R2Plus1D_18_Weights

from gatewatch.errors import GatewatchError, InputError
from gatewatch.models.bundle import WEIGHTS, Bundle

IMAGENET_WEIGHTS = "timm/resnet18.tv_in1k"


def load_bundle(network: nn.Module, classes: Sequence[str], bundle: Bundle) -> None:
    """The bundle's weights. A class that it knows keeps its row of the classifier; others start afresh."""
    weights, known = load(bundle.read(WEIGHTS)), bundle.card.classes
    for name in ("classifier.weight", "classifier.bias"):
        rows = zip(classes, network.state_dict()[name], strict=True)
        weights[name] = torch.stack([weights[name][known.index(c)] if c in known else row for c, row in rows])
    network.load_state_dict(weights)


def load_stream(network: nn.Module, stream: str, source: str) -> None:
    """One of FUSION's streams, from `imagenet`, `kinetics`, a file of their weights, or a bundle with it."""
    prefix = f"streams.{stream}"
    if prefix not in dict(network.named_modules()):
        raise GatewatchError(f"pretraining.{stream} is set, but this network has no {stream} stream")
    weights = {name.removeprefix(f"{prefix}."): value for name, value in _read_weights(source).items()}
    try:
        missing = network.get_submodule(prefix).load_state_dict(weights, strict=False).missing_keys
    except RuntimeError as error:
        raise InputError(
            source, f"these weights are for another width than this {stream} stream's"
        ) from error
    if missing:
        raise InputError(source, f"these are not weights for the {stream} stream: they lack {missing[0]}")


def _read_weights(source: str) -> dict[str, Tensor]:
    try:
        if source == "kinetics":
            return dict(R2Plus1D_18_Weights.KINETICS400_V1.get_state_dict(check_hash=True, weights_only=True))
        if source == "imagenet":
            from huggingface_hub import hf_hub_download

            return load_file(hf_hub_download(IMAGENET_WEIGHTS, "model.safetensors"))
        if Path(source).suffix == ".safetensors":
            return load_file(source)
        if Path(source).suffix in (".pth", ".pt"):
            return dict(torch.load(source, map_location="cpu", weights_only=True))
    except (OSError, RuntimeError, EOFError, SafetensorError, UnpicklingError) as error:
        raise InputError(source, f"cannot load these weights: {error!s:.200}") from error
    return load(Bundle.open(source).read(WEIGHTS))
