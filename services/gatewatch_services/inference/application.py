"""The Ray Serve application: one deployment for each model."""

import asyncio
import os
from typing import Any

import cv2
import ray
from ray import serve
from ray.exceptions import RayError
from ray.serve.exceptions import BackPressureError, RayServeException
from ray.serve.handle import DeploymentHandle

from gatewatch.clips import Clip
from gatewatch.errors import GatewatchError
from gatewatch.events import Opinion
from gatewatch.models import Model, load_model
from gatewatch.models.bundle import bundled_names
from gatewatch.models.cascade import FIRST, Plan, Stage
from gatewatch.settings.stream import InferenceSettings
from gatewatch_services.inference.judge import Ask, BusyError, UnavailableError
from gatewatch_services.inference.reader import Reader
from gatewatch_services.runtime.logs import configure_logs

REPLICA_CPUS = 0.25  # What Ray sets aside, so that every model fits on a small machine. It is no limit.
HEALTH_SECONDS = 3
SECOND_OPINION_NICENESS = 5


class Replica:
    def __init__(self, stage: Stage, is_first: bool, *_rest_of_the_application: object) -> None:
        if not is_first:
            os.nice(SECOND_OPINION_NICENESS)
        configure_logs("inference")
        cv2.setNumThreads(1)
        self._reader = Reader(stage, _load_on_gpu if ray.get_gpu_ids() else load_model)
        self._refreshing: asyncio.Task[None] | None = None

    # Coroutines that never yield, so that the model is used by one caller at a time.
    async def __call__(self, clips: list[Clip]) -> list[Opinion | None]:
        return self._reader.read(clips)

    async def check_health(self) -> None:
        self._reader.check()
        if self._refreshing is None or self._refreshing.done():
            self._refreshing = asyncio.create_task(asyncio.to_thread(self._reader.refresh))


def _load_on_gpu(model: str) -> Model:
    from gatewatch_training.export import load_on_device

    return load_on_device(model)


def deployment_name(stage: Stage) -> str:
    return stage.model if stage.model in bundled_names() else "custom"


def deployment(stage: Stage, plan: Plan, settings: InferenceSettings, *rest: object) -> serve.Application:
    is_first = stage in plan.firsts
    resources: dict[str, Any] = {"num_cpus": REPLICA_CPUS}
    # `swift` takes less time on a processor than its clips would take to reach a GPU.
    if stage.model != FIRST and settings.gpu_share and ray.cluster_resources().get("GPU"):
        resources["num_gpus"] = settings.gpu_share
    return serve.deployment(
        name=deployment_name(stage),
        ray_actor_options=resources,
        max_ongoing_requests=2,
        max_queued_requests=128 if is_first else 8,
        autoscaling_config={
            "min_replicas": settings.min_replicas if stage == plan.firsts[0] else 1,
            "max_replicas": settings.max_replicas,
            "target_ongoing_requests": 1,
            "look_back_period_s": 15,
            "upscale_delay_s": 5,
            "downscale_delay_s": settings.scale_down_seconds,
        },
        health_check_period_s=HEALTH_SECONDS,
        graceful_shutdown_wait_loop_s=0.1,
        logging_config={"enable_access_log": False},
    )(Replica).bind(stage, is_first, *rest)


def deploy(name: str, plan: Plan, settings: InferenceSettings) -> dict[str, DeploymentHandle[Any]]:
    """Returns once every model has warmed up. Nothing listens for HTTP."""
    first, *others = plan.stages
    rest = [deployment(stage, plan, settings) for stage in others]
    application = deployment(first, plan, settings, *rest)
    serve.start(proxy_location="Disabled", logging_config={"log_level": "WARNING"})
    try:
        serve.run(application, name=name, route_prefix=None)
    except RuntimeError as error:
        raise GatewatchError(f"the models did not start: {error}") from error
    return {stage.model: serve.get_deployment_handle(deployment_name(stage), name) for stage in plan.stages}


def asking(handles: dict[str, DeploymentHandle[Any]]) -> Ask:
    """`handles` are by each stage's `model`."""

    async def ask(stage: Stage, clips: list[Clip]) -> list[Opinion | None]:
        response: Any = handles[stage.model].remote(clips)
        try:
            opinions: list[Opinion | None] = await response
        except asyncio.CancelledError:
            response.cancel()
            raise
        except BackPressureError as error:
            raise BusyError from error
        except (RayError, RayServeException) as error:
            raise UnavailableError(error) from error
        return opinions

    return ask
