"""A recipe and its data to a servable bundle."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from gatewatch.encoders import Encoding
from gatewatch.encoders.skeleton_map import SkeletonMap
from gatewatch.errors import GatewatchError
from gatewatch.events import BEHAVIOURS
from gatewatch.models import softmax
from gatewatch.models.bundle import HISTORY, Bundle
from gatewatch.models.card import Card
from gatewatch_training import transfer
from gatewatch_training.batches import Batches
from gatewatch_training.datasets import DataSet, Example
from gatewatch_training.datasets.gates import gate_examples
from gatewatch_training.device import Device
from gatewatch_training.export import architecture_of, export, input_shapes
from gatewatch_training.recipes.recipe import Recipe
from gatewatch_training.scores import Scores, fit_temperature
from gatewatch_training.trainer import Epoch, Trainer

CHECKPOINT = "checkpoint.safetensors"
RECALIBRATE_FROM = 300
"""With fewer clips held out, a model keeps its parent's temperature: a few cannot show that it is sure."""
OnProgress = Callable[[float, Sequence[Epoch]], None]
"""Hears the epochs done, with their fraction, and the record of each whole one."""


def resolved(recipe: Recipe) -> Recipe:
    """With the encoding and network of the bundle that it starts from, if any."""
    if recipe.start_from is None:
        return recipe
    card = Bundle.open(recipe.start_from).card
    return replace(recipe, encoding=card.encoding, network=architecture_of(card))


def train(
    recipe: Recipe,
    data: DataSet,
    held_out: Sequence[Example],
    folder: Path,
    device: str = "auto",
    on_progress: OnProgress = lambda done, history: None,
) -> Bundle:
    """Trains to the last epoch, from the checkpoint in `folder` if any, and names the model after it."""
    recipe = resolved(recipe)
    if getattr(recipe.encoding.skeleton, "at_gate", False) and not data.passages:
        raise GatewatchError(
            "this model reads heights at a gate, so it needs the clips' site file: add --site"
        )
    parent = Bundle.open(recipe.start_from) if recipe.start_from else None
    classes = _classes(data.examples, parent)
    encoding = recipe.encoding if parent else recipe.encoding.fitted([e.clip for e in data.examples])
    training, validation = (Batches(examples, encoding, classes) for examples in (data.examples, held_out))
    trainer = Trainer(
        _starting_network(recipe, classes, parent),
        recipe.schedule,
        recipe.augmentation,
        Device.choose(device, recipe.schedule.mixed_precision),
        recipe.seed,
    )

    folder.mkdir(parents=True, exist_ok=True)
    checkpoint, run = folder / CHECKPOINT, _fingerprint(recipe, data.examples)
    if checkpoint.exists():
        trainer.resume(checkpoint, run)
    while len(trainer.history) < recipe.schedule.epochs:
        trainer.run_epoch(training, validation, lambda done: on_progress(done, trainer.history))
        trainer.save(checkpoint, run)
        on_progress(float(len(trainer.history)), trainer.history)

    temperature, scores = parent.card.temperature if parent else 1.0, {}
    if held_out:
        logits = trainer.logits(validation)
        if parent is None or len(held_out) >= RECALIBRATE_FROM:
            temperature = fit_temperature(logits, validation.labels)
        summary = Scores.of(classes, softmax(logits / temperature), validation.labels).summary()
        scores = {f"validation_{name}": value for name, value in summary.items()}
    lineage = f" Started from {parent.card.name}: {parent.card.training_data}" if parent else ""
    card = Card(
        name=folder.resolve().name,
        classes=classes,
        encoding=encoding,
        network=asdict(recipe.network),
        temperature=temperature,
        training_data=f"{len(training):,} clips. {data.description}{lineage}",
        rendered_infrared=training.rendered_infrared,
        reads_passages=data.passages,
        recipe={key: value for key, value in recipe.as_json().items() if key not in ("encoding", "network")},
        scores=scores,
    )
    bundle = export(trainer.network, card, training, folder)
    history = [{name: round(value, 4) for name, value in epoch.items()} for epoch in trainer.history]
    (folder / HISTORY).write_text(json.dumps(history) + "\n", encoding="utf-8")
    checkpoint.unlink()
    return bundle


def export_untrained(recipe: Recipe, folder: Path) -> Bundle:
    """A gate model of the recipe's size with random weights, for testing and timing what serves it."""
    skeleton = recipe.encoding.skeleton
    if isinstance(skeleton, SkeletonMap):
        skeleton = SkeletonMap(size=skeleton.size, people=skeleton.people)
    encoding = Encoding(skeleton, recipe.encoding.infrared)
    clips = Batches(gate_examples(2, recipe.seed, infrared=True), encoding, BEHAVIOURS)
    card = Card(
        name=folder.resolve().name,
        classes=BEHAVIOURS,
        encoding=encoding,
        network=asdict(recipe.network),
        training_data="None: the weights are random.",
        rendered_infrared=encoding.infrared is not None,
    )
    torch.manual_seed(recipe.seed)
    return export(recipe.network.build(input_shapes(encoding), len(BEHAVIOURS)), card, clips, folder)


def _classes(examples: Sequence[Example], parent: Bundle | None = None) -> tuple[str, ...]:
    labels = {example.label for example in examples}
    if len(labels) < 2:
        raise GatewatchError(
            f"training needs two classes or more, and the data has {', '.join(labels) or 'none'}"
        )
    if parent and labels <= set(parent.card.classes):
        # A station that has not yet seen anyone sneak under still needs the model to know it.
        return parent.card.classes
    return (*(name for name in BEHAVIOURS if name in labels), *sorted(labels.difference(BEHAVIOURS)))


def _starting_network(recipe: Recipe, classes: Sequence[str], parent: Bundle | None) -> torch.nn.Module:
    torch.manual_seed(recipe.seed)
    network = recipe.network.build(input_shapes(recipe.encoding), len(classes))
    if parent:
        transfer.load_bundle(network, classes, parent)
    else:
        for stream, source in asdict(recipe.pretraining).items():
            if source:
                transfer.load_stream(network, stream, source)
    return network


def _fingerprint(recipe: Recipe, examples: Sequence[Example]) -> str:
    digest = hashlib.sha256(json.dumps(recipe.as_json()).encode())
    for example in examples:
        digest.update(example.label.encode() + example.clip.person.tobytes())
    return digest.hexdigest()
