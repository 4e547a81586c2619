"""`windowing`, `inference`, and `up`, which runs all four services."""

from pathlib import Path
from typing import Annotated

import typer

from gatewatch_services.cli.options import METRICS_PORTS, MetricsHost, MetricsPort

app = typer.Typer()


@app.command()
def windowing(
    site: Annotated[
        list[Path], typer.Option(envvar="GATEWATCH_SITE", help="A station's site file; may be repeated.")
    ],
    metrics_host: MetricsHost = "127.0.0.1",
    metrics_port: MetricsPort = METRICS_PORTS["windowing"],
) -> None:
    """Run the windowing service: find the passages in the cameras' skeletons. Start any number."""
    from gatewatch_services.bus.kafka import KafkaBus
    from gatewatch_services.clip_store.redis import RedisClipStore
    from gatewatch_services.runtime import SiteWatch, running
    from gatewatch_services.windowing.service import pool_name, run_windowing

    watches = [SiteWatch(path) for path in site]
    sites = [watch.current() for watch in watches]
    pool_name(sites)
    settings = sites[0].stream
    with running("windowing", metrics_host, metrics_port) as life, KafkaBus(settings, life.stopping) as bus:
        run_windowing(lambda: [watch.current() for watch in watches], bus, RedisClipStore(settings), life)


@app.command()
def inference(
    site: Annotated[
        Path | None, typer.Option(envvar="GATEWATCH_SITE", help="A site file, for its `stream` section.")
    ] = None,
    metrics_host: MetricsHost = "127.0.0.1",
    metrics_port: MetricsPort = METRICS_PORTS["inference"],
) -> None:
    """Run the inference service: judge each passage with the models, on Ray Serve."""
    from gatewatch_services.inference.local import run_inference
    from gatewatch_services.runtime import load_stream_settings, running

    settings = load_stream_settings(site)
    with running("inference", metrics_host, metrics_port) as life:
        run_inference(settings, life)


@app.command()
def up(
    site: Annotated[Path, typer.Option(envvar="GATEWATCH_SITE", help="The station's site file.")],
    metrics_host: MetricsHost = "127.0.0.1",
    metrics_port: Annotated[
        int, typer.Option(min=0, max=65_532, help="The first of four in a row; 0 takes free ones.")
    ] = METRICS_PORTS["ingest"],
) -> None:
    """Run all four services on this machine. Kafka and Redis must be running."""
    from gatewatch_services.runtime import load_service_site
    from gatewatch_services.runtime.supervisor import supervise

    load_service_site(site)  # One message for a bad file, not four.
    options = ["--site", str(site), "--metrics-host", metrics_host, "--metrics-port"]
    ports = (metrics_port and metrics_port + step for step in range(len(METRICS_PORTS)))
    supervise({name: [name, *options, str(port)] for name, port in zip(METRICS_PORTS, ports, strict=True)})
