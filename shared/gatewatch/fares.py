"""Each gate's fares, matched to the people who went in, and whether the fare feed was alive."""

import math
from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Literal

CLOCK_SLACK = 0.3
"""A fare stamped this long after a crossing may yet be that person's, so nobody is accused."""
MAX_FARES = 10_000
"""Held for one gate. Fares wait here while the verdicts lag behind them; this is hours of traffic."""

PROOF_WAIT = 20.0
"""The most seconds that an `unpaid` alert waits for a sign that the fare feed outlived the crossing."""

MAX_MISSES = 3
"""This many adults in a row without a fare, or half of the last ten, is a fault and not fraud."""

_RECENT = 10
_MAX_SPANS = 500

Payment = Literal["paid", "doubtful", "missing"]


@dataclass(slots=True)
class Ledger:
    """Gives each passage the oldest fare still good, which leaves the fewest people without one."""

    unused: list[float] = field(default_factory=list)
    """The times of fares, in order."""
    spent: list[tuple[float, float]] = field(default_factory=list)
    """Recent (fare, crossing) pairs."""
    overflowed_until: float = -math.inf
    recent: list[bool] = field(default_factory=list)
    """Whether each of the last adults had a fare."""

    def add(self, time: float) -> None:
        insort(self.unused, time)
        if len(self.unused) > MAX_FARES:
            self.overflowed_until = max(self.overflowed_until, self.unused.pop(0))

    def check(self, crossing: float, validity: float) -> Payment:
        """What `spend` would find, changing nothing."""
        if self._good_fare(crossing, validity) is not None:
            return "paid"
        just_after = bisect_right(self.unused, crossing + CLOCK_SLACK) > bisect_right(self.unused, crossing)
        # Someone behind was confirmed first and took the fare that was waiting for this person.
        overtaken = any(0 <= crossing - fare <= validity and later > crossing for fare, later in self.spent)
        forgotten = crossing - validity <= self.overflowed_until
        return "doubtful" if just_after or overtaken or forgotten else "missing"

    def spend(self, crossing: float, validity: float) -> None:
        if (index := self._good_fare(crossing, validity)) is not None:
            self.spent.append((self.unused.pop(index), crossing))
            self.note(paid=True)

    def note(self, paid: bool) -> None:
        self.recent = [*self.recent[1 - _RECENT :], paid]

    @property
    def trouble(self) -> str | None:
        """Set while so many have no fare that the gate is more likely at fault than they are."""
        misses = self.recent.count(False)
        if self.recent[-MAX_MISSES:] != [False] * MAX_MISSES and misses < _RECENT / 2:
            return None
        return (
            f"{misses} of the last {len(self.recent)} people had no fare: "
            "the gate may be open, its reader dead or its clock wrong."
        )

    def behind_payer(self, crossing: float) -> float:
        """Seconds since someone who paid went through; infinite if nobody did lately."""
        return min((crossing - paid for _, paid in self.spent if paid <= crossing), default=math.inf)

    def forget(self, before: float) -> None:
        del self.unused[: bisect_left(self.unused, before)]
        self.spent = [pair for pair in self.spent if pair[1] >= before]

    def _good_fare(self, crossing: float, validity: float) -> int | None:
        index = bisect_left(self.unused, crossing - validity)
        return index if index < len(self.unused) and self.unused[index] <= crossing else None


@dataclass(slots=True)
class Pulse:
    """When the fare feed showed life, by a fare or a heartbeat."""

    spans: list[tuple[float, float]] = field(default_factory=list)
    """In order. No silence within one is longer than PROOF_WAIT."""

    def add(self, time: float) -> None:
        first = bisect_left(self.spans, time - PROOF_WAIT, key=itemgetter(1))
        last = bisect_right(self.spans, time + PROOF_WAIT, key=itemgetter(0))
        joined = [time, *(edge for span in self.spans[first:last] for edge in span)]
        self.spans[first:last] = [(min(joined), max(joined))]
        del self.spans[:-_MAX_SPANS]

    def outlived(self, time: float) -> bool:
        index = bisect_left(self.spans, time, key=itemgetter(1))
        return index < len(self.spans) and self.spans[index][0] <= time + PROOF_WAIT

    def last_heard(self, by: float) -> float:
        index = bisect_right(self.spans, by, key=itemgetter(0))
        return min(self.spans[index - 1][1], by) if index else -math.inf
