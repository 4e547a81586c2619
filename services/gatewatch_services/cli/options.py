"""Options that every service's command has."""

from typing import Annotated

import typer

METRICS_PORTS = {"ingest": 9101, "windowing": 9102, "inference": 9103, "alerts": 9104}

MetricsHost = Annotated[
    str, typer.Option(envvar="GATEWATCH_METRICS_HOST", help="The address of /metrics, /healthz and /readyz.")
]
MetricsPort = Annotated[int, typer.Option(min=0, max=65_535, help="Their port; 0 takes a free one.")]
