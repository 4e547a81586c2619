"""`gatewatch inference`: this process reads Kafka, and calls the models on its own Ray or a cluster."""

import asyncio
import logging
import math
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import structlog

from gatewatch.errors import GatewatchError
from gatewatch.settings.stream import InferenceSettings, StreamSettings
from gatewatch_services.bus.kafka import KafkaBus
from gatewatch_services.clip_store.redis import RedisClipStore
from gatewatch_services.inference.judge import Judge, load_plan
from gatewatch_services.inference.service import Inference
from gatewatch_services.runtime import Service
from gatewatch_services.runtime.service import StoppedError, stop_on_signals

# Ray reads these as it is imported, and hands them to every process that it starts.
NOTHING_OUTSIDE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",  # Or it reports that reporting is off.
}
ONE_MACHINE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Or it connects to a public address to learn its own.
}
LEAN = {
    "OMP_NUM_THREADS": "1",
    "RAY_DISABLE_WORKER_LOG_PREFIX": "1",  # So that the replicas' JSON lines stay JSON.
    "PYTHONWARNINGS": "ignore::DeprecationWarning",
    "RAY_SERVE_THROUGHPUT_OPTIMIZED": "1",
    "RAY_SERVE_ENABLE_DIRECT_INGRESS": "0",
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "10000",
    "RAY_SERVE_HANDLE_AUTOSCALING_METRIC_PUSH_INTERVAL_S": "3",
    "RAY_ROTATION_MAX_BYTES": "10000000",
    "RAY_ROTATION_BACKUP_COUNT": "1",
}
LEAN_CORE = {
    "enable_metrics_collection": False,
    "task_events_report_interval_ms": 0,
    "prestart_worker_first_driver": False,
    "enable_worker_prestart": False,
    "worker_niceness": 0,  # By default, replicas give way to everything else on the machine.
}

log = structlog.get_logger(__name__)


def run_inference(settings: StreamSettings, life: Service) -> None:
    """Until `life` is told to stop."""
    # Said before any wait for Kafka. Ray itself must not be imported until its environment is set.
    if not find_spec("ray"):
        raise ModuleNotFoundError(name="ray")
    plan, store = load_plan(settings.inference), RedisClipStore(settings)
    with KafkaBus(settings, life.stopping) as bus, _ray(settings.inference, len(plan.stages)):
        from gatewatch_services.inference.application import asking, deploy

        stop_on_signals(life.stopping)  # Ray has put in a handler of its own.
        ask = asking(deploy(f"{settings.prefix}gatewatch", plan, settings.inference))
        judge = Judge(plan, ask, store, settings.inference.second_opinion_seconds)
        asyncio.run(Inference(bus, judge).run(life))


@contextmanager
def _ray(settings: InferenceSettings, models: int) -> Iterator[None]:
    os.environ.update(LEAN | dict(os.environ) | NOTHING_OUTSIDE)
    # Ray keeps its sockets in here, and a socket's whole path may have only 103 bytes.
    short = None if len(gettempdir()) < 25 else "/tmp"
    with TemporaryDirectory(prefix="ray", dir=short, ignore_cleanup_errors=True) as home:
        if (settings.ray_address or "localhost:").startswith(("localhost:", "127.")):
            os.environ.update(ONE_MACHINE)
        if settings.ray_address is None:
            # Without this file, Ray asks each cloud's metadata service where it is.
            Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
            os.environ.update(HOME=home, RAY_AUTH_MODE="token")  # Its workers listen on every interface.
            os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
        import ray

        from gatewatch_services.inference.application import REPLICA_CPUS

        try:
            if settings.ray_address:
                context = ray.init(settings.ray_address, logging_level=logging.WARNING)
            else:
                context = ray.init(
                    "local",
                    num_cpus=max(
                        os.cpu_count() or 1, math.ceil(models * settings.max_replicas * REPLICA_CPUS)
                    ),
                    include_dashboard=False,
                    object_store_memory=100_000_000,
                    logging_level=logging.WARNING,
                    _node_ip_address="127.0.0.1",
                    _temp_dir=home,
                    _system_config=LEAN_CORE,
                )
        except SystemExit:  # How Ray takes a SIGTERM while it starts.
            raise StoppedError from None
        except ConnectionError as error:
            raise GatewatchError(f"cannot join the Ray cluster at {settings.ray_address}: {error}") from error
        with context:
            log.info("Ray is up", address=ray.get_runtime_context().gcs_address)
            yield
