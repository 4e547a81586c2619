"""The last stage: verdicts and fares in, rulings out. When unsure it stays silent, and says why."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from typing import Self

from pydantic import ConfigDict, TypeAdapter, ValidationError

from gatewatch.errors import GatewatchError
from gatewatch.events import AlertKind, Fare, Fault, GateMode, Ruling, Verdict
from gatewatch.exemptions import exemption, is_child
from gatewatch.fares import CLOCK_SLACK, PROOF_WAIT, Ledger, Pulse
from gatewatch.site import Site

_VERDICT_DELAY = 2.0  # Seconds after a crossing by which its verdict has normally come.
_OUT_OF_ORDER = 15.0  # Seconds by which someone who lingers on the line can be confirmed late.


@dataclass(slots=True)
class _State:
    __pydantic_config__ = ConfigDict(ser_json_inf_nan="constants")

    has_fares: bool
    version: int = 1
    now: float = -math.inf
    first_tick: float = math.inf
    pulse: Pulse = field(default_factory=Pulse)
    last_unproven: float = -math.inf
    """The latest crossing without a fare that no sign of life from the feed followed."""
    feed_failed_at: float = -math.inf
    ledgers: dict[str, Ledger] = field(default_factory=dict)
    waiting: dict[str, deque[Verdict]] = field(default_factory=dict)
    modes: dict[str, GateMode] = field(default_factory=dict)


class Policy:
    """One station's rules. Event time alone drives it."""

    def __init__(self, site: Site, fares: bool) -> None:
        """`fares` says whether the station has a fare feed at all."""
        self._site, self._settings = site, site.policy
        self._barriers = defaultdict(float, {gate.id: gate.barrier_height for gate in site.gates})
        self._state = _State(has_fares=fares)

    def add_fare(self, fare: Fare) -> None:
        self._ledger(fare.gate).add(fare.time)
        self.heartbeat(fare.time)

    def heartbeat(self, time: float) -> None:
        """The fare feed was alive at `time`."""
        self._state.pulse.add(time)

    def set_mode(self, gate: str, mode: GateMode) -> None:
        self._state.modes[gate] = mode

    def add_verdict(self, verdict: Verdict) -> list[Ruling]:
        """Rule at once on all that needs no fare. The rest waits, in order, for its gate's fares."""
        passage = verdict.passage
        if verdict.behaviour != "normal":
            return [self._rule(verdict, verdict.behaviour, self._describe(verdict))]
        if passage.direction == "out" or not self._state.has_fares:
            return [Ruling(verdict)]
        self._state.waiting.setdefault(passage.gate, deque()).append(verdict)
        return self._settle(passage.gate, self._state.now)

    def advance(self, now: float) -> list[Ruling]:
        """Every fare that has arrived by `now` has been added."""
        state = self._state
        state.now, state.first_tick = max(state.now, now), min(state.first_tick, now)
        return [ruling for gate in list(state.waiting) for ruling in self._settle(gate, state.now)]

    def flush(self) -> list[Ruling]:
        """Rule on all that is waiting, because no more fares will come."""
        return [ruling for gate in list(self._state.waiting) for ruling in self._settle(gate, math.inf)]

    @property
    def faults(self) -> list[Fault]:
        state = self._state
        heard = state.pulse.last_heard(state.now)
        quiet = state.now - max(heard, state.first_tick)
        if state.has_fares and (quiet > self._settings.fare_silence or heard < state.feed_failed_at):
            reason = "No fares or heartbeats are arriving, so tailgate and unpaid alerts are off."
            return [Fault("fare_feed_silent", self._site.station, reason)]
        return [
            Fault("gate_without_fares", gate, trouble)
            for gate, ledger in state.ledgers.items()
            if (trouble := ledger.trouble)
        ]

    def _settle(self, gate: str, now: float) -> list[Ruling]:
        queue, rulings = self._state.waiting[gate], []
        while queue and (ruling := self._match_fare(queue[0], now)):
            queue.popleft()
            rulings.append(ruling)
            self._ledger(gate).forget(ruling.passage.time - self._settings.fare_validity - _OUT_OF_ORDER)
        if not queue:
            del self._state.waiting[gate]
        return rulings

    def _match_fare(self, verdict: Verdict, now: float) -> Ruling | None:
        """None while it is too early to tell."""
        settings, time, ledger = self._settings, verdict.passage.time, self._ledger(verdict.passage.gate)
        payment = ledger.check(time, settings.fare_validity)
        if payment == "paid":
            # A child who runs ahead must not use up the fare of the adult behind.
            if not is_child(verdict, self._site):
                ledger.spend(time, settings.fare_validity)
            return Ruling(verdict)
        if now < time + max(settings.fare_lateness, CLOCK_SLACK):
            return None
        alert: AlertKind = "unpaid"
        reason = f"No fare at this gate in the {settings.fare_validity:g} s before the crossing."
        if (gap := ledger.behind_payer(time)) <= settings.tailgate_gap:
            alert, reason = "tailgate", f"No fare, {gap:.1f} s behind someone who paid."
        if (ruling := self._rule(verdict, alert, reason)).withheld:
            return ruling
        if payment == "doubtful":
            return Ruling(
                verdict, withheld=alert, reason="A fare close to the crossing may be this person's."
            )
        # A tailgater's leader has just shown that the feed works.
        if alert == "unpaid" and not self._state.pulse.outlived(time):
            if now < time + PROOF_WAIT:
                return None
            if self._feed_has_failed(time):
                return Ruling(verdict, withheld=alert, reason="The fare feed is silent.")
        ledger.note(paid=False)
        return Ruling(verdict, withheld=alert, reason=ledger.trouble) if ledger.trouble else ruling

    def _feed_has_failed(self, time: float) -> bool:
        """In a silence, one person without a fare is a quiet station; two are a dead feed."""
        state = self._state
        heard = state.pulse.last_heard(time)
        fareless = (state.last_unproven > heard) + sum(
            other.passage.time > time and not is_child(other, self._site)
            for queue in state.waiting.values()
            for other in takewhile(
                lambda verdict: verdict.passage.time <= time + PROOF_WAIT - _VERDICT_DELAY, queue
            )
        )
        state.last_unproven = max(state.last_unproven, time)
        if failed := fareless > 0 or time - heard > self._settings.fare_silence:
            state.feed_failed_at = time
        return failed

    def _rule(self, verdict: Verdict, alert: AlertKind, reason: str) -> Ruling:
        mode = self._state.modes.get(verdict.passage.gate, "normal")
        if excuse := exemption(alert, verdict, self._site, mode):
            return Ruling(verdict, withheld=alert, reason=excuse)
        return Ruling(verdict, alert=alert, reason=reason)

    def _describe(self, verdict: Verdict) -> str:
        measures, barrier = verdict.passage.measures, self._barriers[verdict.passage.gate]
        way, part, height = (
            ("over", "hips as high as", measures.pelvis_height)
            if verdict.behaviour == "jump_over"
            else ("under", "head as low as", measures.head_height)
        )
        return f"Went {way} the {barrier:.2f} m barrier" + (
            "." if height is None else f", {part} {height:.2f} m."
        )

    def _ledger(self, gate: str) -> Ledger:
        if gate not in self._state.ledgers:
            self._state.ledgers[gate] = Ledger()
        return self._state.ledgers[gate]

    def snapshot(self) -> bytes:
        """All state, for `restore`."""
        return _codec().dump_json(self._state)

    @classmethod
    def restore(cls, site: Site, snapshot: bytes, fares: bool | None = None) -> Self:
        """Carry on from `snapshot`. `fares`, if given, overrules what it says of the fare feed."""
        try:
            state = _codec().validate_json(snapshot)
        except ValidationError as error:
            raise GatewatchError(
                f"the policy's saved state is damaged: {error.errors()[0]['msg']}"
            ) from error
        state.has_fares = state.has_fares if fares is None else fares
        self = cls(site, state.has_fares)
        self._state = state
        return self


@cache
def _codec() -> TypeAdapter[_State]:
    return TypeAdapter(_State)
