"""The fares CSV: `time,gate`, one row a validated fare."""

from array import array
from collections.abc import Collection, Iterator
from os import PathLike

import numpy as np

from gatewatch.errors import InputError
from gatewatch.events import Fare
from gatewatch.readers.gate_log import GATE, GateNames, read_entries
from gatewatch.settings.reading import ReadingSettings


def read_fares(
    path: str | PathLike[str], gates: Collection[str] | None = None, settings: ReadingSettings | None = None
) -> Iterator[Fare]:
    """The fares in time order, whatever the file's order, each gate spelt as in `gates`.

    A fare that is missed makes its payer look like a cheat. So the whole file is checked, and held at
    12 bytes a fare, before this returns, and a gate that is not among `gates` is an error.
    """
    times, codes, known = array("d"), array("i"), GateNames(gates)
    for line, time, words in read_entries(path, {"gate": GATE}, {}, settings):
        try:
            codes.append(known.code(words["gate"]))
        except ValueError as error:
            raise InputError(path, str(error), line) from None
        times.append(time)
    return (Fare(times[index], known.ids[codes[index]]) for index in np.argsort(times, kind="stable"))
