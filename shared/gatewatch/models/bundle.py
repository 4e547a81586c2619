"""A model on disk: a folder with a card, an ONNX graph to serve and safetensors weights to fine-tune."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from gatewatch.errors import InputError
from gatewatch.models.card import FORMAT_VERSION, Card

CARD, GRAPH, WEIGHTS, HISTORY = "card.json", "model.onnx", "weights.safetensors", "history.json"
INT8_GRAPH = "model.int8.onnx"
BUNDLED = Path(__file__).with_name("bundled")


def bundled_names() -> list[str]:
    return sorted(card.parent.name for card in BUNDLED.glob(f"*/{CARD}"))


@dataclass(frozen=True)
class Bundle:
    folder: Path
    card: Card

    @classmethod
    def open(cls, name_or_folder: str | PathLike[str]) -> Self:
        """A bundled model's name wins over a folder of that name; write `./swift` for the folder."""
        names = bundled_names()
        folder = BUNDLED / name_or_folder if name_or_folder in names else Path(name_or_folder)
        if not (folder / CARD).is_file():
            raise InputError(
                name_or_folder, f"neither a bundled model ({', '.join(names)}) nor a folder with a {CARD}"
            )
        return cls(folder, _read_card(folder / CARD))

    @classmethod
    def write(cls, folder: Path, card: Card, files: Mapping[str, bytes]) -> Self:
        """The card goes last, so that a bundle cut short fails its checksums."""
        card = card.model_copy(update={"checksums": {name: _checksum(data) for name, data in files.items()}})
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            (folder / name).write_bytes(data)
        (folder / CARD).write_text(card.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return cls(folder, card)

    def read(self, name: str) -> bytes:
        """One of the bundle's files, checked against the card."""
        path = self.folder / name
        try:
            data = path.read_bytes()
        except OSError as error:
            raise InputError(path, f"the model is damaged: {error.strerror}") from error
        if _checksum(data) != self.card.checksums.get(name):
            raise InputError(path, f"the model is damaged: this file does not match its checksum in {CARD}")
        return data

    def history(self) -> list[dict[str, float]]:
        """Each epoch's loss and accuracy, if the bundle has them."""
        path = self.folder / HISTORY
        try:
            return (
                TypeAdapter(list[dict[str, float]]).validate_json(path.read_bytes()) if path.exists() else []
            )
        except ValidationError as error:
            raise InputError(path, f"the history is damaged: {error.errors()[0]['msg']}") from error


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read_card(path: Path) -> Card:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError(path, f"the model has format {fields['format_version']}, from a newer Gatewatch")
        return Card.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(path, f"the model's card is damaged: {where}: {first['msg']}") from error
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(path, f"the model's card is damaged: {error!r}") from error
