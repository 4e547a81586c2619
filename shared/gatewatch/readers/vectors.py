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
    if len(parts) == 1 and text.startswith("(") and text.endswith(")"):
        return [text]  # An accountant's minus sign must not vanish.
    return parts if all(map(_NUMBER.fullmatch, parts)) else [bare]


def holds_vectors(cells: list[str]) -> bool:
    """Whether a row has a skeleton's worth of vectors, or of the halves that its separator made of them."""
    return sum(map(_is_vector, cells)) >= 8


def _is_vector(cell: str) -> bool:
    if cell.startswith(tuple("(<[{")) and not cell.endswith(tuple(")>]}")):
        return True
    parts = components(cell)
    return len(parts) > 2 or (len(parts) == 2 and cell.count(".") == 2)  # Unlike 1 234.5
