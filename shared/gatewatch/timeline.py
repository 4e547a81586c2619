"""Reads a time-ordered feed in step with a clock."""

from collections.abc import Iterable, Iterator
from typing import Generic, Protocol, TypeVar


class _Timed(Protocol):
    @property
    def time(self) -> float: ...


Event = TypeVar("Event", bound=_Timed)


class Timeline(Generic[Event]):
    def __init__(self, events: Iterable[Event]) -> None:
        self._events = iter(events)
        self.upcoming = next(self._events, None)

    def until(self, time: float) -> Iterator[Event]:
        """Take the events up to and including `time`."""
        while self.upcoming is not None and self.upcoming.time <= time:
            event, self.upcoming = self.upcoming, next(self._events, None)
            yield event
