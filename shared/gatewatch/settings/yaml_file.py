"""Settings as YAML files, with errors that name the line."""

import difflib
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from gatewatch.errors import InputError

MAX_BYTES = 2_000_000
MAX_DEPTH = 20
MAX_VALUES = 500_000

_NAME_KEYS = {"station", "id", "camera", "name"}  # YAML would read a gate named 010 as the number 8.

Model = TypeVar("Model", bound=BaseModel)
Location = Sequence[str | int]


class SettingError(ValueError):
    """Lets a check that spans several keys point at the one at fault."""

    def __init__(self, location: Location, cause: str) -> None:
        super().__init__(cause)
        self.location = location


def load_yaml(path: str | PathLike[str], model: type[Model]) -> Model:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(path, f"larger than the limit of {MAX_BYTES // 1_000_000} MB")
        loader = yaml.SafeLoader(content)
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise InputError(path, f"expected YAML keys such as {next(iter(model.model_fields))}")
        _check_shape(path, root)
        return model.model_validate(loader.construct_document(root))
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
    except ValidationError as error:
        raise _explain(path, root, error) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise InputError(path, f"not valid YAML: {error.problem}", line) from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(path, f"not valid YAML: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise InputError(path, f"nested deeper than the limit of {MAX_DEPTH}") from None


def dump_yaml(settings: BaseModel) -> str:
    """Only the keys that were set, so that the file stays short."""
    values = settings.model_dump(mode="json", exclude_unset=True)
    return yaml.safe_dump(values, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)


def line_in(path: str | PathLike[str], location: Location) -> int:
    """Where a setting stands in a file that `load_yaml` has accepted."""
    root = yaml.compose(Path(path).read_bytes(), yaml.SafeLoader)
    return _line_of(root, location) if root else 1


def _check_shape(path: str | PathLike[str], root: yaml.Node) -> None:
    """Refuse repeated keys, of which YAML keeps the last in silence, and aliases that blow up."""
    pending, count = [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        count += 1
        if depth > MAX_DEPTH or count > MAX_VALUES:
            limits = f"{MAX_DEPTH} levels or {MAX_VALUES:,} values"
            raise InputError(path, f"holds more than the limit of {limits}", node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            names = set()
            for key, value in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise InputError(path, "a key must be a plain name", key.start_mark.line + 1)
                if key.value in names:
                    raise InputError(path, f"the key {key.value!r} is given twice", key.start_mark.line + 1)
                names.add(key.value)
                if key.value in _NAME_KEYS and isinstance(value, yaml.ScalarNode):
                    value.tag = "tag:yaml.org,2002:str"
                pending.append((value, depth + 1))


def _explain(path: str | PathLike[str], root: Any, error: ValidationError) -> InputError:
    problems = error.errors()
    # A misspelt key is also a missing one; the misspelling is the cause.
    problem = min(problems, key=lambda problem: problem["type"] != "extra_forbidden")
    location = (*problem["loc"], *getattr(problem.get("ctx", {}).get("error"), "location", ()))
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        missing = [str(other["loc"][-1]) for other in problems if other["type"] == "missing"]
        meant = difflib.get_close_matches(str(location[-1]).lower(), missing, n=1)
        cause = "unknown key" + "".join(f"; did you mean {name!r}?" for name in meant)
    elif problem["type"] == "missing":
        cause = "missing"
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    return InputError(path, f"{name}: {cause}" if name else cause, _line_of(root, location))


def _line_of(node: yaml.Node, location: Location) -> int:
    line: int = node.start_mark.line
    for part in location:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == part:
                    node, line = value, key.start_mark.line
                    break
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            line = node.start_mark.line
    return line + 1
