"""All that decides a training run, besides where its data lie."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any

import yaml
from pydantic import ConfigDict, Field, NonNegativeInt, TypeAdapter, ValidationError, with_config

from gatewatch.encoders import Encoding
from gatewatch.encoders.kinematics import Kinematics
from gatewatch.errors import GatewatchError
from gatewatch_training.augmentation import Augmentation
from gatewatch_training.datasets.sources import Data
from gatewatch_training.export import Architecture
from gatewatch_training.networks.fusion import Fusion
from gatewatch_training.networks.swift import Swift
from gatewatch_training.trainer import Schedule


@dataclass(frozen=True)
class Pretraining:
    """Where each of FUSION's streams starts from: a file of torchvision's weights, or a bundle with it."""

    pose: str | None = None
    """Or `imagenet`, which downloads."""
    infrared: str | None = None
    """Or `kinetics`, likewise."""


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Recipe:
    data: Data
    encoding: Encoding
    network: Annotated[Architecture, Field(discriminator="kind")]
    schedule: Schedule
    augmentation: Augmentation = field(default_factory=Augmentation)
    pretraining: Pretraining = Pretraining()
    start_from: str | None = None
    """A bundle whose encoding, network and weights take the place of this recipe's."""
    seed: NonNegativeInt = 0

    def __post_init__(self) -> None:
        encoding, reads_features = self.encoding, isinstance(self.network, Swift)
        if reads_features != isinstance(encoding.skeleton, Kinematics):
            raise ValueError("swift reads kinematics, and the other networks read images")
        if encoding.infrared and not isinstance(self.network, Fusion):
            raise ValueError("only fusion reads infrared")

    def as_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = TypeAdapter(Recipe).dump_python(self, mode="json")
        return fields

    def changed(self, changes: Iterable[str]) -> "Recipe":
        """With settings such as `schedule.epochs=10`, whose values are YAML."""
        fields = self.as_json()
        for change in changes:
            path, equals, value = change.partition("=")
            *sections, key = path.split(".")
            try:
                section = fields
                for name in sections:
                    section[name] = section[name] or {}
                    section = section[name]
                section[key] = yaml.safe_load(value)
            except (KeyError, TypeError, yaml.YAMLError):
                equals = ""
            if not equals:
                raise GatewatchError(
                    f"cannot set {change}: write a setting and a value, as in schedule.epochs=10"
                )
        try:
            return TypeAdapter(Recipe).validate_python(fields)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the recipe so"
            raise GatewatchError(f"cannot set {where}: {first['msg']}") from error
