"""A joint's x, y and z in one piece of text, as Unity, .NET and Python print a vector."""

import re

_BRACKETS = "()<>[]{} "
_AXIS = re.compile(r"\b[xyzw] ?[:=] ?", re.IGNORECASE)
_BETWEEN = re.compile(r"[,;]?\s+|;")
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)


def components(text: str) -> list[str]:
    """The numbers of `(0.1, 0.2, 2.5)`, `0,1 0,2 2,5` or `X:0.1 Y:0.2 Z:2.5`; other text stays whole."""
    bare = text.strip(_BRACKETS)
    parts = _BETWEEN.split(_AXIS.sub("", bare))
    if len(parts) == 1 and bare.count(",") > 1:
        parts = parts[0].split(",")
    return parts if all(map(_NUMBER.fullmatch, parts)) else [bare]


def holds_vectors(cells: list[str]) -> bool:
    """Whether a row has a skeleton's worth of vectors, or of the halves that its separator made of them."""
    return sum(cell[:1] in "(<[{" or len(components(cell)) > 1 for cell in cells if cell) >= 8
