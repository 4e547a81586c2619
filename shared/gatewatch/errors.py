"""Errors that are the user's to fix. The command line prints them as one message, with no traceback."""

from os import PathLike


class GatewatchError(Exception):
    """Something that the message alone explains."""


class InputError(GatewatchError):
    """A file that cannot be used, with the line at fault where there is one."""

    def __init__(self, path: str | PathLike[str], cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)
        self.path, self.cause, self.line = path, cause, line

    def __str__(self) -> str:
        where = f"{self.path}" if self.line is None else f"{self.path}, line {self.line}"
        return f"{where}: {self.cause}"
