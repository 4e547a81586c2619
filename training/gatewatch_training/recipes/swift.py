"""The recipe for the bundled `swift`. Its examples come already varied, from the simulator."""

from gatewatch.encoders import Encoding
from gatewatch.encoders.kinematics import Kinematics
from gatewatch_training.datasets.sources import Data
from gatewatch_training.networks.swift import Swift
from gatewatch_training.recipes.recipe import Recipe
from gatewatch_training.trainer import Schedule

SWIFT = Recipe(
    Data("simulated", examples=80_000, validation=0.15),
    Encoding(Kinematics()),
    Swift(width=96),
    Schedule(epochs=8, batch_size=128, learning_rate=4e-3, label_smoothing=0.02, mixed_precision=False),
)
