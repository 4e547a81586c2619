"""The whole inference service as one Serve application, for a KubeRay RayService or `serve run`.

Its import path is `gatewatch_services.inference.cluster:build`. Settings come from the environment.
"""

import asyncio
import os
from collections.abc import Mapping
from typing import Any

from ray import serve
from ray.serve.handle import DeploymentHandle

from gatewatch.models.cascade import Plan
from gatewatch_services.bus.kafka import KafkaBus
from gatewatch_services.cli.options import METRICS_PORTS
from gatewatch_services.clip_store.redis import RedisClipStore
from gatewatch_services.inference.application import HEALTH_SECONDS, REPLICA_CPUS, asking, deployment
from gatewatch_services.inference.judge import Judge, load_plan
from gatewatch_services.inference.service import Inference
from gatewatch_services.runtime import Service, load_stream_settings
from gatewatch_services.runtime.service import monitored


class Dispatcher:
    """Reads Kafka and calls the models. Serve starts it again if it fails."""

    def __init__(self, plan: Plan, handles: dict[str, DeploymentHandle[Any]], metrics_port: int) -> None:
        self._life = Service()
        self._running = asyncio.create_task(self._run(plan, handles, metrics_port))

    async def _run(self, plan: Plan, handles: dict[str, DeploymentHandle[Any]], metrics_port: int) -> None:
        # Read here and not in `build`, so that no password passes through Ray's store.
        settings = load_stream_settings(os.environ.get("GATEWATCH_SITE"))
        host = os.environ.get("GATEWATCH_METRICS_HOST", "127.0.0.1")
        with (
            monitored(self._life, "inference", host, metrics_port),
            await asyncio.to_thread(KafkaBus, settings, self._life.stopping) as bus,
        ):
            patience = settings.inference.second_opinion_seconds
            judge = Judge(plan, asking(handles), RedisClipStore(settings), patience)
            inference = await asyncio.to_thread(Inference, bus, judge)
            await inference.run(self._life)

    async def check_health(self) -> None:
        if self._running.done():
            self._running.result()
        if problem := self._life.why_dead():
            raise RuntimeError(problem)

    async def __del__(self) -> None:
        self._life.stopping.set()
        await asyncio.wait([self._running])


def build(arguments: Mapping[str, Any]) -> serve.Application:
    """The one argument, `metrics_port`, is optional."""
    settings = load_stream_settings(os.environ.get("GATEWATCH_SITE")).inference
    plan = load_plan(settings)
    models = {stage.model: deployment(stage, plan, settings) for stage in plan.stages}
    dispatcher = serve.deployment(
        name="dispatcher",
        ray_actor_options={"num_cpus": REPLICA_CPUS},
        max_replicas_per_node=1,  # Each takes the metrics port.
        health_check_period_s=HEALTH_SECONDS,
    )(Dispatcher)
    return dispatcher.bind(plan, models, int(arguments.get("metrics_port", METRICS_PORTS["inference"])))
