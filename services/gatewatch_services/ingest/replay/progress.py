"""How far play has got, kept on disk so that a restart neither repeats a passage nor turns time back."""

import hashlib
import os
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from gatewatch.errors import InputError


class Progress(BaseModel):
    version: Literal[1] = 1
    played: float | None = None
    """The broker has acknowledged everything up to this event time."""
    offsets: dict[str, float] = {}
    """What is added to each tape's times. They never change, so a frame sent again is known for a repeat."""

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return cls()
        except OSError as error:
            raise InputError(path, error.strerror or str(error)) from error
        except ValidationError as error:
            raise InputError(path, "damaged, or from a newer Gatewatch; delete it to play afresh") from error

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".draft")
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with draft.open("w", encoding="utf-8") as file:
                file.write(self.model_dump_json())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        except OSError as error:
            raise InputError(path, f"{error.strerror}; set ingest.state to a writable folder") from error


def fingerprint(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()
