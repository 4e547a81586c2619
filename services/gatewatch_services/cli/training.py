"""Commands that make and judge models."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gatewatch.errors import InputError

app = typer.Typer()

DataOption = Annotated[
    Path | None, Option("--data", help="A data set's folder, or a table of labelled times in recordings.")
]
MocapOption = Annotated[Path | None, Option(help="CMU motion capture, to mix with simulated passages.")]


@app.command()
def train(
    recipe: Annotated[str, Argument(help="swift, densenet, fusion, fine-tune, or one of the papers'.")],
    data: DataOption = None,
    mocap: MocapOption = None,
    out: Annotated[
        Path | None, Option(help="The bundle's folder, and name.", show_default="runs/RECIPE")
    ] = None,
    start_from: Annotated[
        str | None, Option("--from", help="A bundle to start from, by name or folder.")
    ] = None,
    changes: Annotated[
        list[str] | None, Option("--set", help="A change, such as schedule.epochs=10.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a finished model in the folder.")] = False,
) -> None:
    """Train a model, ending with a bundle that `analyze --model` can use. Run it again to resume."""
    from dataclasses import replace

    from rich.console import Console
    from rich.progress import Progress

    from gatewatch.models.bundle import CARD
    from gatewatch_training.datasets.sources import Source
    from gatewatch_training.recipes import recipe_named
    from gatewatch_training.train import resolved
    from gatewatch_training.train import train as run

    named = recipe_named(recipe)
    chosen = resolved(
        replace(named, seed=seed, start_from=start_from or named.start_from).changed(changes or ())
    )
    folder = out or Path("runs", recipe)
    if (folder / CARD).exists() and not overwrite:
        raise InputError(folder, "a model is already here; choose another --out, or add --overwrite")
    console = Console(stderr=True, markup=False, highlight=False)
    with Progress(console=console, transient=True) as progress:
        task = progress.add_task("Reading the data", total=None)
        examples, held_out = Source(chosen.data, data, mocap, bool(chosen.encoding.infrared)).for_training(
            chosen.seed
        )
        console.print(f"{len(examples.examples):,} clips to train on, {len(held_out):,} to validate on")

        def show(done: float, history: list[dict[str, float]]) -> None:
            last = ", ".join(
                f"{name.replace('_', ' ')} {value:.3f}" for name, value in (history or [{}])[-1].items()
            )
            progress.update(
                task, completed=done, total=chosen.schedule.epochs, description=last or "Training"
            )

        bundle = run(chosen, examples, held_out, folder, device, show)
    for name, value in bundle.card.scores.items():
        print(f"{name.replace('_', ' ')}: {value:g}")
    print(f"Wrote {folder}")
