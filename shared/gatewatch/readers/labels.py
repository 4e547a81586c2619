"""A table that says what happened when in a recording: `time,label`, and perhaps `gate` and `person`."""

from collections.abc import Collection
from os import PathLike
from typing import NamedTuple

from gatewatch.errors import InputError
from gatewatch.readers.gate_log import GATE, GateNames, read_entries
from gatewatch.settings.reading import ReadingSettings

_REQUIRED = {"label": ("label|behaviou?r|class",)}
_OPTIONAL = {"gate": GATE, "person": ("(person|subject|performer)(id)?",)}


class Label(NamedTuple):
    line: int
    time: float
    label: str
    gate: str | None
    person: str | None


def read_labels(
    path: str | PathLike[str], gates: Collection[str] | None = None, settings: ReadingSettings | None = None
) -> list[Label]:
    """In the file's order, each gate spelt as in `gates`."""
    labels, known = [], GateNames(gates)
    for line, time, words in read_entries(path, _REQUIRED, _OPTIONAL, settings):
        try:
            gate = known.ids[known.code(words["gate"])] if words.get("gate") else None
        except ValueError as error:
            raise InputError(path, str(error), line) from None
        labels.append(Label(line, time, words["label"], gate, words.get("person") or None))
    return labels
