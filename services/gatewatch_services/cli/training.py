"""Commands that make models, judge them, and show what they see."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gatewatch.errors import GatewatchError, InputError

app = typer.Typer()

DataOption = Annotated[
    Path | None, Option("--data", help="A data set's folder, or a recording that --labels describes.")
]
LabelsOption = Annotated[
    Path | None, Option(help="A table of labelled times: time, label, and perhaps gate.")
]
SiteOption = Annotated[Path | None, Option(help="The site file, to find the passages in recordings.")]
CameraOption = Annotated[str | None, Option(help="Which of the site's cameras recorded them.")]
MocapOption = Annotated[Path | None, Option(help="CMU motion capture, to mix with simulated passages.")]


@app.command()
def train(
    recipe: Annotated[str, Argument(help="swift, densenet, fusion, fine-tune, or one of the papers'.")],
    data: DataOption = None,
    labels: LabelsOption = None,
    site: SiteOption = None,
    camera: CameraOption = None,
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
    from gatewatch_training import train as training
    from gatewatch_training.datasets.sources import Source
    from gatewatch_training.recipes import recipe_named

    named, folder = recipe_named(recipe), out or Path("runs", recipe)
    named = replace(named, seed=seed, start_from=start_from or named.start_from)
    chosen = training.resolved(named.changed(changes or ()))
    if (folder / CARD).exists() and not overwrite:
        raise InputError(folder, "a model is already here; choose another --out, or add --overwrite")
    source = Source(data, mocap, site, labels, camera, infrared=chosen.encoding.infrared is not None)
    console = Console(stderr=True)
    with Progress(console=console, transient=True) as progress:
        task = progress.add_task("Reading the data", total=None)
        read, held_out = source.for_training(chosen.data, chosen.seed)
        console.out(
            f"{len(read.examples):,} clips to train on, {len(held_out):,} to validate on", highlight=False
        )
        _tell_skipped(read.skipped)

        def show(done: float, history: Sequence[dict[str, float]]) -> None:
            last = history[-1] if history else {}
            figures = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in last.items())
            progress.update(
                task, completed=done, total=chosen.schedule.epochs, description=figures or "Training"
            )
            if not console.is_terminal and done.is_integer():
                console.out(f"Epoch {done:.0f} of {chosen.schedule.epochs}. {figures}", highlight=False)

        bundle = training.train(chosen, read, held_out, folder, device, show)
    for name, value in bundle.card.scores.items():
        print(f"{name.replace('_', ' ').capitalize()}: {value:g}")
    print(f"Wrote {folder}")


@app.command()
def evaluate(
    model: Annotated[str, Argument(help="A bundled model's name, or a bundle's folder.")],
    data: DataOption = None,
    labels: LabelsOption = None,
    site: SiteOption = None,
    camera: CameraOption = None,
    mocap: MocapOption = None,
    against: Annotated[
        str | None, Option(help="A model to compare it with, such as the running one.")
    ] = None,
    examples: Annotated[int, Option(min=1, help="How many passages to simulate, without --data.")] = 2000,
    pictures: Annotated[Path | None, Option(help="A folder for confusion.png and learning.png.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score a model on a research set's test split, on your own labelled clips, or on simulated ones."""
    import json

    from rich.console import Console
    from rich.progress import Progress

    from gatewatch.models import load_model
    from gatewatch.models.bundle import Bundle
    from gatewatch_training.datasets.sources import Data, Source
    from gatewatch_training.evaluation import Comparison, Evaluation

    models = [load_model(name) for name in (model, against) if name]
    infrared = any(one.card.encoding.infrared for one in models)
    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Evaluating", total=None)
        read = Source(data, mocap, site, labels, camera, infrared).for_testing(
            Data.of(models[0].card), examples
        )
        _tell_skipped(read.skipped)
        progress.update(task, total=len(models) * len(read.examples))
        new, *old = (Evaluation.of(one, read, lambda clips: progress.advance(task, clips)) for one in models)
    comparison = Comparison(new, *old) if old else None
    if as_json:
        result = {"model": new.name, **new.scores.as_json(), "skipped": len(read.skipped)}
        print(json.dumps(result | ({"against": comparison.as_json()} if comparison else {})))
    else:
        for evaluation in (new, *old):
            Console().print(evaluation.table())
            print(evaluation.summary())
        if comparison:
            print(f"\n{comparison.summary()}")
    if pictures:
        from gatewatch_training.pictures import draw_confusion, draw_learning

        draw_confusion(new.scores, new.name, pictures / "confusion.png")
        if history := Bundle.open(model).history():
            draw_learning(history, new.name, pictures / "learning.png")


@app.command()
def draw(
    source: Annotated[
        Path | None, Argument(help="A .clip file or a recording; else a simulated jump.")
    ] = None,
    site: SiteOption = None,
    camera: CameraOption = None,
    at: Annotated[
        float | None, Option(help="With --site: the passage nearest this time, not the first.")
    ] = None,
    models: Annotated[list[str] | None, Option("--model", show_default="every bundled model")] = None,
    out: Annotated[Path, Option(help="The picture to write.")] = Path("inputs.png"),
) -> None:
    """Draw what each model sees of a clip: its features, SPMF image, skeleton map or infrared crop."""
    from gatewatch.models.bundle import Bundle, bundled_names
    from gatewatch_training.datasets.sources import one_clip
    from gatewatch_training.pictures import draw_inputs

    if at is not None and not site:
        raise GatewatchError("--at picks a passage from a recording, so it needs --site")
    cards = [Bundle.open(name).card for name in models or reversed(bundled_names())]
    clip, title = one_clip(source, site, camera, at)
    draw_inputs(clip, {card.name: card.encoding for card in cards}, title, out)
    print(f"Wrote {out}")


def _tell_skipped(skipped: Sequence[str], shown: int = 5) -> None:
    if skipped:
        more = [f"and {len(skipped) - shown:,} more"] if len(skipped) > shown else []
        typer.echo("\n  ".join([f"Skipped {len(skipped):,}:", *skipped[:shown], *more]), err=True)
