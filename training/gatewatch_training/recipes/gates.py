"""Recipes for gates: the bundled second opinions, and fine-tuning on a station's own passages."""

from dataclasses import replace

from gatewatch.encoders import Encoding
from gatewatch.encoders.infrared_crop import InfraredCrop
from gatewatch.encoders.skeleton_map import SkeletonMap
from gatewatch.encoders.spmf import Spmf
from gatewatch_training.augmentation import Augmentation, Movement, Video
from gatewatch_training.datasets.sources import Data
from gatewatch_training.networks.densenet import DenseNet
from gatewatch_training.networks.fusion import Fusion
from gatewatch_training.recipes.recipe import Recipe
from gatewatch_training.recipes.swift import SWIFT
from gatewatch_training.trainer import Schedule

# The image has 32 rows. More joints than these would blur many pairs into each.
OUTLINE = (
    "pelvis",
    "head",
    *(f"{side}_{part}" for part in ("ankle", "knee", "wrist") for side in ("left", "right")),
)

DENSENET = Recipe(
    Data("simulated", examples=30_000, validation=0.06),
    # Plain SPMF: with equalisation, fewer validation frauds were caught.
    Encoding(Spmf(enhanced=False, at_gate=True), joints=OUTLINE),
    DenseNet(depth=16, dropout=0),
    Schedule(epochs=4, batch_size=32, learning_rate=5e-3),
    Augmentation(Movement(stretch=0.05, offset=0.02, mirror=True)),
)
FUSION = Recipe(
    Data("simulated", examples=6_000, validation=0.15),
    Encoding(SkeletonMap(size=64), InfraredCrop(frames=8, size=48)),
    Fusion(pose_width=16, infrared_width=8),
    Schedule(epochs=5, batch_size=32, learning_rate=4e-3, label_smoothing=0.02, clip_gradients=10),
    Augmentation(Movement(turn=5, mirror=True), video=Video(mirror=True, brightness=0.2)),
)
FINE_TUNE = replace(
    SWIFT,
    data=Data("own", validation=0.2),
    schedule=Schedule(30, 16, 3e-4, weight_decay=0, label_smoothing=0.02, freeze_statistics=True),
    augmentation=Augmentation(
        Movement(turn=10, stretch=0.05, offset=0.02, mirror=True), video=Video(mirror=True)
    ),
    start_from="swift",
)
