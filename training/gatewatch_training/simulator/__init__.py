"""Simulated people at simulated gates, for the demo, tests, load and training."""

from gatewatch_training.simulator.crowd import Truth
from gatewatch_training.simulator.scenario import Scenario
from gatewatch_training.simulator.simulation import Simulation, simulate

__all__ = ["Scenario", "Simulation", "Truth", "simulate"]
