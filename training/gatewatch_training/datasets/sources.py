"""A recipe's choice of data, and where each choice is read from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from gatewatch_training.datasets import DataSet, Example

SIMULATOR_CREDIT = "Gatewatch's simulator; no real station."
MOCAP_CREDIT = (
    "Also takes from the CMU Graphics Lab Motion Capture Database (mocap.cs.cmu.edu, funded by "
    "NSF EIA-0196217), through Bruce Hahne's and Ward Dewaele's conversions, with model-labelled classes."
)


@dataclass(frozen=True)
class Data:
    name: Literal["simulated", "own", "msr", "utd", "ntu"] = "simulated"
    protocol: str = "all"
    """MSR Action3D: all, AS1, AS2 or AS3. NTU RGB+D: cross-subject or cross-view."""
    examples: PositiveInt = 20_000
    """How many passages to simulate for training."""
    validation: Annotated[float, Field(ge=0, lt=1)] = 0.2
    """The share of people held out of training; when simulating, how many more passages to make."""


@dataclass(frozen=True)
class Source:
    data: Data
    folder: Path | None = None
    mocap: Path | None = None
    infrared: bool = False

    def for_training(self, seed: int) -> tuple[DataSet, list[Example]]:
        """The examples to train on, and other people's to validate on. Test subjects are not read."""
        held_out = self._simulated("validation", round(self.data.examples * self.data.validation), seed)
        return self._simulated("train", self.data.examples, seed), list(held_out.examples)

    def _simulated(self, split: Literal["train", "validation"], count: int, seed: int) -> DataSet:
        from gatewatch_training.datasets.gates import gate_examples

        examples = gate_examples(count, seed, split, self.mocap) if count else []
        return DataSet(examples, f"{SIMULATOR_CREDIT} {MOCAP_CREDIT}" if self.mocap else SIMULATOR_CREDIT)
