"""`analyze`, `demo` and `simulate`: the whole job in one process."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

Json = Annotated[bool, typer.Option("--json", help="Print one JSON line a passage.")]
ReportFile = Annotated[
    Path | None, typer.Option("--report", dir_okay=False, help="Write an HTML page that replays each alert.")
]
Model = Annotated[str | None, typer.Option(help="A bundled model's name or a bundle's folder, used alone.")]


@app.command()
def analyze(
    recording: Annotated[Path, typer.Argument(help="A skeleton CSV, a tracker's export or an MCAP file.")],
    site: Annotated[Path, typer.Option(help="The site file.")],
    fares: Annotated[Path | None, typer.Option(help="A CSV of time,gate; turns on the fare alerts.")] = None,
    model: Model = None,
    camera: Annotated[
        str | None, typer.Option(help="Which camera recorded it, if the site has several.")
    ] = None,
    as_json: Json = False,
    report: ReportFile = None,
) -> None:
    """Find every passage in a recording, and the fraud among them."""
    from gatewatch import analysis
    from gatewatch.site import load_site
    from gatewatch_services.cli.findings import Progress, show

    progress = Progress(recording.name)
    findings = analysis.analyze(recording, site, fares, model, camera=camera, on_progress=progress.update)
    show(progress.watch(findings), load_site(site), as_json, report)


@app.command()
def demo(
    as_json: Json = False,
    summary: Annotated[bool, typer.Option("--summary", help="Print the counts by gate.")] = False,
    report: ReportFile = None,
    port: Annotated[int | None, typer.Option(min=0, max=65_535, help="The console's port.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the console in a browser.")] = True,
    deliver: Annotated[
        Path | None,
        typer.Option(help="A site file whose webhooks, MQTT and syslog get the console's alerts."),
    ] = None,
) -> None:
    """Watch a simulated rush hour in the console. With --json, --summary or --report, print and exit."""
    if not (as_json or summary or report):
        from gatewatch_services.alerts.embedded import run_demo

        return run_demo(port=port, open_browser=browser, deliver=deliver)

    from gatewatch.analysis import analyze_frames
    from gatewatch_services.cli.findings import show
    from gatewatch_training.simulator import Scenario, simulate

    rush = simulate(Scenario(seconds=240, fraud_share=0.2))
    frames = rush.frames.transformed(rush.site.cameras[0].to_station)
    return show(analyze_frames([frames], rush.site, rush.fares), rush.site, as_json, report)


@app.command()
def simulate(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Where the files go.")],
    seconds: float = 120,
    seed: int = 0,
    gates: int = 3,
    passages_per_minute: float = 30,
    fraud_share: float = 0.1,
    fps: float = 30,
    faults: Annotated[float, typer.Option(help="0 for a flawless tracker, 1 for a poor one.")] = 0.5,
    width: Annotated[float, typer.Option(help="Of a lane, in metres.")] = 0.8,
    barrier_height: float = 0.9,
    contact_sheet: Annotated[bool, typer.Option(help="Also draw every style of movement.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace files of the same names.")] = False,
) -> None:
    """Write a simulated recording with its site file, fares and truth."""
    from gatewatch_training import simulator

    scenario = simulator.Scenario(
        seconds, seed, gates, passages_per_minute, fraud_share, fps, faults, width, barrier_height
    )
    simulation = simulator.simulate(scenario)
    simulation.write(folder, replace=force)
    if contact_sheet:
        from gatewatch_training.simulator.contact_sheet import draw_contact_sheet

        draw_contact_sheet(folder / "styles.png", seed)
    recording, site, fares = (folder / name for name in ("skeletons.csv", "site.yaml", "fares.csv"))
    command = shlex.join(map(str, ["gatewatch", "analyze", recording, "--site", site, "--fares", fares]))
    typer.echo(f"Wrote {len(simulation.truth)} passages. Try:\n  {command}")
