"""Follows the cascade's plan with models that run elsewhere, and may be slow, busy or away."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gatewatch.clips import Clip
from gatewatch.events import Opinion, Verdict
from gatewatch.messages import PassageMessage
from gatewatch.models.bundle import bundled_names
from gatewatch.models.cascade import Plan, Stage, combine, in_doubt
from gatewatch.settings.stream import InferenceSettings
from gatewatch_services.clip_store import ClipStore
from gatewatch_services.runtime.metrics import BATCH_SIZE, DROPS, MODEL_SECONDS
from gatewatch_services.runtime.service import Reachability

SKELETON_BATCH, INFRARED_BATCH = 32, 4
CALL_SECONDS = 30.0
RETRY_SECONDS = 0.25
BEHIND_SECONDS = 2.0
"""A passage that gets here later than this after its crossing has been waiting in a backlog."""

Ask = Callable[[Stage, list[Clip]], Awaitable[list[Opinion | None]]]
"""Raises BusyError or UnavailableError."""


class UnavailableError(Exception):
    """No replica answered."""


class BusyError(UnavailableError):
    """The model's queue is full."""


def load_plan(settings: InferenceSettings) -> Plan:
    """Replicas run in another folder, so a bundle's path is made absolute. A link stays a link."""
    if settings.model is None or settings.model in bundled_names():
        return Plan.load(settings.model)
    return Plan.load(str(Path(settings.model).absolute()))


@dataclass(slots=True)
class _Case:
    message: PassageMessage
    clip: Clip
    opinions: dict[str, Opinion] = field(default_factory=dict)


class Judge:
    def __init__(self, plan: Plan, ask: Ask, store: ClipStore, second_opinion_seconds: float) -> None:
        self._plan, self._ask, self._store, self._patience = plan, ask, store, second_opinion_seconds
        self.reachable = Reachability("ray")

    async def connect(self) -> None:
        """The first call to a model takes a second, which no passage should wait for."""
        calls = (asyncio.wait_for(self._ask(stage, []), CALL_SECONDS) for stage in self._plan.stages)
        await asyncio.gather(*calls, return_exceptions=True)

    async def verdicts(self, messages: Sequence[PassageMessage]) -> list[Verdict]:
        """Waits as long as it takes for first opinions, and only briefly for second ones."""
        cases = [_Case(message, message.clip) for message in messages]
        await self._fetch_infrared(self._plan.firsts, cases)
        for stage in self._plan.firsts:
            unread = [case for case in cases if not case.opinions and stage.reads(case.clip)]
            await asyncio.gather(*(self._insist(stage, batch) for batch in _batches(stage, unread)))
        if unread := [case for case in cases if not case.opinions]:
            DROPS.labels("clips", "unreadable").inc(len(unread))
        if self._plan.seconds:
            await self._second_opinions(
                [case for case in cases if any(map(in_doubt, case.opinions.values()))]
            )
        order = [stage.model for stage in self._plan.stages]
        return [
            combine(case.message.passage, [case.opinions[model] for model in order if model in case.opinions])
            for case in cases
        ]

    async def _insist(self, stage: Stage, cases: list[_Case]) -> None:
        while True:
            try:
                await asyncio.wait_for(self._call(stage, cases), CALL_SECONDS)
            except (UnavailableError, TimeoutError) as error:
                if not isinstance(error, BusyError):
                    self.reachable.note(f"{stage.card.name}: {error!r:.300}")
                await asyncio.sleep(RETRY_SECONDS)
            else:
                return self.reachable.note()

    async def _second_opinions(self, cases: list[_Case]) -> None:
        stale = time.time() - BEHIND_SECONDS - self._patience
        fresh = [case for case in cases if case.message.crossed > stale]
        deadline = asyncio.get_running_loop().time() + self._patience
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                await self._fetch_infrared(self._plan.seconds, fresh)
        calls = []
        for stage in self._plan.seconds:
            if shed := sum(case.message.crossed <= stale and stage.reads(case.clip) for case in cases):
                DROPS.labels("second_opinions", "overload").inc(shed)
            readable = [case for case in fresh if stage.reads(case.clip)]
            calls += [self._try(stage, batch, deadline) for batch in _batches(stage, readable)]
        await asyncio.gather(*calls)

    async def _try(self, stage: Stage, cases: list[_Case], deadline: float) -> None:
        cause = "failed"
        try:
            async with asyncio.timeout_at(deadline):
                await self._call(stage, cases)
        except TimeoutError:
            cause = "late"
        except UnavailableError as error:
            cause = "overload" if isinstance(error, BusyError) else cause
        if missing := sum(stage.model not in case.opinions for case in cases):
            DROPS.labels("second_opinions", cause).inc(missing)

    async def _call(self, stage: Stage, cases: list[_Case]) -> None:
        clips = [case.clip if stage.card.encoding.infrared else case.message.clip for case in cases]
        BATCH_SIZE.labels(stage.card.name).observe(len(clips))
        with MODEL_SECONDS.labels(stage.card.name).time():
            opinions = await self._ask(stage, clips)
        for case, opinion in zip(cases, opinions, strict=True):
            if opinion:
                case.opinions[stage.model] = opinion

    async def _fetch_infrared(self, stages: Sequence[Stage], cases: list[_Case]) -> None:
        def fetch() -> None:
            for case in cases:
                case.clip = self._store.with_infrared(case.message.station, case.message.passage, case.clip)

        if cases and any(stage.card.encoding.infrared for stage in stages):
            await asyncio.to_thread(fetch)


def _batches(stage: Stage, cases: list[_Case]) -> list[list[_Case]]:
    size = INFRARED_BATCH if stage.card.encoding.infrared else SKELETON_BATCH
    return [cases[start : start + size] for start in range(0, len(cases), size)]
