"""The `gatewatch` command. Each command imports what it needs when it runs, so that start-up stays short."""

import sys

import typer

from gatewatch.errors import GatewatchError
from gatewatch_services.cli import alerts, analyze, cameras, ingest, stream, training

EXTRAS = {"kafka": "stream", "redis": "stream", "ray": "serve"} | dict.fromkeys(
    ("torch", "torchvision", "onnx", "safetensors", "huggingface_hub"), "train"
)

app = typer.Typer(
    help="Spots jumping, sneaking and tailgating at fare gates from depth-camera skeletons.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (analyze, cameras, ingest, stream, alerts, training):
    app.add_typer(commands.app)


def main() -> None:
    try:
        app()
    except GatewatchError as error:
        sys.exit(f"gatewatch: {error}")
    except OSError as error:
        if error.filename is None:
            raise
        sys.exit(f"gatewatch: {error.filename}: {error.strerror}")
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        extra = EXTRAS[error.name]
        sys.exit(f"gatewatch: this needs the {extra} extra. In the checkout: pip install '.[{extra}]'")
