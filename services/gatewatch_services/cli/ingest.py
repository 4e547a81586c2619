"""`ingest` and `record`: the commands that run on a camera's host."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gatewatch.errors import GatewatchError
from gatewatch_services.cli.options import METRICS_PORTS, MetricsHost, MetricsPort

app = typer.Typer()


class Sensor(StrEnum):
    azure_kinect = "azure_kinect"
    orbbec_femto = "orbbec_femto"
    zed = "zed"
    network = "network"
    simulator = "simulator"


@app.command()
def ingest(
    site: Annotated[Path, typer.Option(envvar="GATEWATCH_SITE", help="The site file. Edits apply at once.")],
    camera: Annotated[list[str] | None, typer.Option(help="Serve only this camera; may be repeated.")] = None,
    once: Annotated[bool, typer.Option("--once", help="Exit when every recording has been played.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Play recordings from their start.")] = False,
    metrics_host: MetricsHost = "127.0.0.1",
    metrics_port: MetricsPort = METRICS_PORTS["ingest"],
) -> None:
    """Publish the skeletons and infrared of cameras, recordings and the simulator."""
    from gatewatch_services.bus.kafka import KafkaBus
    from gatewatch_services.ingest.service import run_ingest
    from gatewatch_services.runtime import running

    with running("ingest", metrics_host, metrics_port) as service:
        run_ingest(
            site,
            lambda site: KafkaBus(site.stream, service.stopping),
            service,
            only=camera or (),
            once=once,
            again=again,
        )


@app.command()
def record(
    output: Annotated[Path, typer.Argument(dir_okay=False, help="The MCAP file to make.")],
    source: Annotated[
        Sensor | None, typer.Option(help="The kind of camera, if it has no site file yet.")
    ] = None,
    option: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting of --source, such as serial."),
    ] = None,
    site: Annotated[Path | None, typer.Option(help="A site file that describes the camera.")] = None,
    camera: Annotated[str | None, typer.Option(help="Which of the site's cameras.")] = None,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long, not at Ctrl-C.")] = None,
    infrared: Annotated[bool, typer.Option(help="Keep infrared, which shows faces.")] = True,
) -> None:
    """Record a camera's skeletons and infrared, to calibrate, analyze or replay."""
    import threading

    from rich.console import Console
    from rich.markup import escape

    from gatewatch_services.ingest import record as recording
    from gatewatch_services.runtime.logs import configure_logs
    from gatewatch_services.runtime.service import stop_on_signals

    if site and not (source or option):
        station, plan = recording.plan_from_site(site, camera)
    elif source and not (site or camera):
        station, plan = recording.plan_from_options(source.value, option or [])
    else:
        raise GatewatchError("give either --source, with any --set, or --site, with any --camera")
    configure_logs("record")
    stop_on_signals(stopping := threading.Event())
    console = Console(stderr=True)
    with console.status("Waiting for the camera. Ctrl-C stops.") as status:
        tally = recording.record(
            output,
            station,
            plan if infrared else recording.without_infrared(plan),
            seconds,
            stopping,
            lambda tally: status.update(f"{tally}; {tally.in_view} in view. Ctrl-C stops."),
        )
    console.print(f"{escape(str(output))}: {tally}")
