"""A recipe's choice of data, and where each choice is read from."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, TypeAdapter

from gatewatch.analysis import analyze
from gatewatch.clips import Clip
from gatewatch.errors import GatewatchError, InputError
from gatewatch.models.card import Card
from gatewatch_training.datasets import DataSet, Example, split_by_person
from gatewatch_training.datasets.gates import gate_examples
from gatewatch_training.datasets.msr import read_msr
from gatewatch_training.datasets.ntu import read_ntu
from gatewatch_training.datasets.own import read_class_folders, read_clip, read_labelled_recording
from gatewatch_training.datasets.utd import read_utd

SIMULATOR_CREDIT = "Gatewatch's simulator; no real station."
MOCAP_CREDIT = (
    "Also takes from the CMU Graphics Lab Motion Capture Database (mocap.cs.cmu.edu, funded by "
    "NSF EIA-0196217), through Bruce Hahne's and Ward Dewaele's conversions, with model-labelled classes."
)
TEST_SEED = 2**31
"""Simulated test passages are fresh ones of the people and styles that training holds out."""


@dataclass(frozen=True)
class Data:
    name: Literal["simulated", "own", "msr", "utd", "ntu"] = "simulated"
    protocol: str = "all"
    """MSR Action3D: all, AS1, AS2 or AS3. NTU RGB+D: cross-subject or cross-view."""
    examples: PositiveInt = 20_000
    """How many passages to simulate for training."""
    validation: Annotated[float, Field(ge=0, lt=1)] = 0.2
    """The share of people held out of training; when simulating, how many more passages to make."""

    @classmethod
    def of(cls, card: Card) -> Self:
        """The data that a model was trained on."""
        return TypeAdapter(cls).validate_python(card.recipe.get("data", {}))


@dataclass(frozen=True)
class Source:
    """Where the data lie. A path given for a recipe that would simulate is the user's own data."""

    path: Path | None = None
    mocap: Path | None = None
    site: Path | None = None
    labels: Path | None = None
    camera: str | None = None
    infrared: bool = False
    """Whether the model reads it."""

    def for_training(self, data: Data, seed: int) -> tuple[DataSet, list[Example]]:
        """The examples to train on, and other people's to validate on. Test subjects are not read."""
        if data.name == "simulated" and not (self.path or self.labels):
            held_out = self._simulated("validation", round(data.examples * data.validation), seed)
            return self._simulated("train", data.examples, seed), list(held_out.examples)
        read = self._read(data, test=False)
        training, validation = split_by_person(read.examples, data.validation, seed)
        return replace(read, examples=training), validation

    def for_testing(self, data: Data, count: int) -> DataSet:
        """A research set's test split, all of the user's own data, or `count` simulated passages."""
        if data.name in ("simulated", "own") and not (self.path or self.labels):
            return self._simulated("validation", count, TEST_SEED)
        return self._read(data, test=True)

    def _simulated(self, split: Literal["train", "validation"], count: int, seed: int) -> DataSet:
        examples = gate_examples(count, seed, split, self.mocap, infrared=self.infrared)
        return DataSet(examples, f"{SIMULATOR_CREDIT} {MOCAP_CREDIT}" if self.mocap else SIMULATOR_CREDIT)

    def _read(self, data: Data, test: bool) -> DataSet:
        if self.path is None:
            raise GatewatchError("say where the data are with --data")
        if not self.path.exists():
            raise InputError(self.path, "no such file or folder")
        if data.name == "msr":
            read = read_msr(self.path, data.protocol, test)
        elif data.name == "utd":
            read = read_utd(self.path, test)
        elif data.name == "ntu":
            read = read_ntu(self.path, data.protocol, test, self.infrared)
        elif self.path.is_dir():
            read = read_class_folders(self.path, self.site, self.camera)
        elif self.site and self.labels:
            read = read_labelled_recording(self.path, self.labels, self.site, self.camera)
        else:
            raise InputError(self.path, "a recording needs its --site, and a table of times in --labels")
        if not read.examples:
            why = f"The first of {len(read.skipped)} skipped: {read.skipped[0]}" if read.skipped else ""
            raise InputError(self.path, f"no clips here. {why or 'docs/training.md gives the layout.'}")
        return read


def one_clip(path: Path | None, site: Path | None, camera: str | None, at: float | None) -> tuple[Clip, str]:
    """A clip to look at, and a title for it."""
    if path is None:
        examples = Source(infrared=True).for_testing(Data(), 30).examples
        jump = min(examples, key=lambda e: (e.label != "jump_over", np.isnan(e.clip.person).sum()))
        return jump.with_infrared(), "A simulated jump"
    if site is None:
        return read_clip(path), path.name
    findings = analyze(path, site, camera=camera)
    found = min(findings, key=lambda one: abs(one.ruling.passage.time - (at or 0)), default=None)
    if found is None:
        raise InputError(path, "nobody crosses a gate in it")
    return found.clip, f"{found.ruling.passage.gate} at {found.ruling.passage.time:.1f} s"
