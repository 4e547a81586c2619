"""`inspect` and `calibrate`: from a camera's first recording to its place in the site file."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatewatch.errors import GatewatchError, InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gatewatch.calibration.survey import Survey
    from gatewatch.inspection import Summary
    from gatewatch.settings.reading import ReadingSettings
    from gatewatch.site import Gate

app = typer.Typer()

_PANEL = "Where the file leaves it open"
Recording = Annotated[Path, typer.Argument(help="A skeleton CSV, a tracker's export or an MCAP file.")]
Units = Annotated[str | None, typer.Option(help="m, cm, mm, inch or foot.", rich_help_panel=_PANEL)]
TimeUnit = Annotated[str | None, typer.Option(help="s, ms, us, 100ns or ns.", rich_help_panel=_PANEL)]
Rate = Annotated[float | None, typer.Option(help="Frames a second.", rich_help_panel=_PANEL)]
Tracker = Annotated[
    str | None, typer.Option(help="Whose order unnamed joints are in.", rich_help_panel=_PANEL)
]
DateOrder = Annotated[str | None, typer.Option(help="day_first or month_first.", rich_help_panel=_PANEL)]
Mirrored = Annotated[
    bool | None, typer.Option("--mirrored", help="The axes are left-handed.", rich_help_panel=_PANEL)
]


@app.command()
def inspect(
    recording: Recording,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    picture: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Draw it in a PNG, SVG or PDF.")
    ] = None,
    units: Units = None,
    time_unit: TimeUnit = None,
    rate: Rate = None,
    tracker: Tracker = None,
    date_order: DateOrder = None,
    mirrored: Mirrored = None,
) -> None:
    """Say what a recording holds, and draw it."""
    from gatewatch import inspection
    from gatewatch.settings.reading import ReadingSettings

    _check_picture(picture)
    reading = _overridden(
        ReadingSettings(),
        units=units,
        time_unit=time_unit,
        rate=rate,
        tracker=tracker,
        date_order=date_order,
        mirrored=mirrored,
    )
    with _about(recording):
        summary, sample = inspection.inspect(recording, reading)
        typer.echo(json.dumps(summary.as_json()) if as_json else _described(summary))
        if picture:
            from gatewatch.inspection.picture import draw_recording

            _save(draw_recording(recording.name, summary, sample), picture)
            typer.echo(f"Wrote {picture}", err=True)
        elif not as_json:
            typer.echo("To see it, add --picture FILE.png")


@app.command()
def calibrate(
    recording: Recording,
    site: Annotated[
        Path,
        typer.Option("--site", "--output", "-o", dir_okay=False, help="The site file to write or add to."),
    ] = Path("site.yaml"),
    camera: Annotated[str | None, typer.Option(help="Its id. Needed if the site file exists.")] = None,
    station: Annotated[str, typer.Option(help="For a new site file.")] = "station",
    plan: Annotated[
        Path | None, typer.Option(dir_okay=False, help="The picture. By default, beside the site file.")
    ] = None,
    reverse: Annotated[bool, typer.Option("--reverse", help="Most people walk out, not in.")] = False,
    barrier_distance: Annotated[
        float | None, typer.Option(min=0, max=20, help="Metres along the lanes from camera to barriers.")
    ] = None,
    width: Annotated[float | None, typer.Option(min=0.3, max=3, help="Of each lane, in metres.")] = None,
    barrier_height: Annotated[float, typer.Option(min=0.4, max=2.2, help="Metres.")] = 0.9,
    new_gates: Annotated[bool, typer.Option("--new-gates", help="Replace the camera's gates.")] = False,
    units: Units = None,
    time_unit: TimeUnit = None,
    rate: Rate = None,
    tracker: Tracker = None,
    date_order: DateOrder = None,
    mirrored: Mirrored = None,
) -> None:
    """Find the floor and the lanes from people walking through, and write the site file and a plan.

    To show where the barriers are, stand still at each with one hand above your head for three seconds.
    """
    from gatewatch.calibration.plan import draw_plan
    from gatewatch.calibration.site_file import SiteFile
    from gatewatch.calibration.survey import survey
    from gatewatch.readers import read_recording

    _check_picture(plan)
    file = SiteFile(site, station, camera)
    keeps_gates = file.has_gates and not new_gates
    if keeps_gates and (reverse or width or barrier_height != 0.9):
        raise GatewatchError(f"{file.camera_id} has gates already; to change them, add --new-gates")
    reading = _overridden(
        file.reading,
        units=units,
        time_unit=time_unit,
        rate=rate,
        tracker=tracker,
        date_order=date_order,
        mirrored=mirrored,
    )
    with _about(recording):
        found = survey(read_recording(recording, reading), reverse=reverse, barrier_distance=barrier_distance)
        found = file.keep_gates(found) if keeps_gates else file.propose_gates(found, width, barrier_height)
    gates = file.write(found, reading).gates_of(file.camera_id)
    plan = plan or site.with_name(f"{site.stem}-{re.sub(r'[^A-Za-z0-9-]', '_', file.camera_id)}.png")
    _save(draw_plan(found, gates), plan)

    typer.echo(f"{file.camera_id} is {found.to_station[2, 3]:.2f} m above the floor.")
    typer.echo("Its gates stay as they were." if keeps_gates else _proposed(found, gates))
    kept = f" The earlier file, with its comments, is {file.backup}." if file.backup else ""
    typer.echo(f"Wrote {site}.{kept} Check it against {plan}.")


def _proposed(found: "Survey", gates: tuple["Gate", ...]) -> str:
    lines = [
        f"  {gate.id}: x = {gate.centre[0]:5.2f} m, {gate.width:.2f} m wide, "
        f"{lane.inbound} walked in and {lane.outbound} out" + ", marked by a raised hand" * lane.marked
        for gate, lane in zip(gates, found.lanes, strict=True)
    ]
    again = "calibrate again with --new-gates"
    lines.append("Gates are numbered from the left of someone walking in. Rename them to match the fares.")
    lines.append(f"If the paid side is the other one, {again} --reverse.")
    if found.looks_mirrored:
        lines.append(
            f"People's left and right look swapped. If the plan is a mirror image, {again} --mirrored."
        )
    if not found.barrier_known:
        lines.append(
            f"Nobody raised a hand, so the barriers are a guess: {abs(found.camera_place.imag):.2f} m along "
            f"the lanes from the camera. If that is wrong, {again} --barrier-distance METRES."
        )
    return "\n".join(lines)


def _described(summary: "Summary") -> str:
    gaps = f"{summary.gaps:,}, the longest {summary.longest_gap:.2f} s" if summary.gaps else "none"
    facts = {
        "format": f"{summary.format}, {summary.joints} joints, in {summary.units}",
        "frames": f"{summary.frames:,} in {summary.seconds:,.1f} s",
        "rate": f"{summary.rate:g} frames a second" if summary.rate else "unknown",
        "gaps": gaps,
        "bodies": f"{summary.bodies:,}",
        "stature": f"{summary.median_stature:.2f} m (median)" if summary.median_stature else "unknown",
        "unseen joints": f"{summary.unseen_joints:.1%}",
    }
    return "\n".join(
        [*(f"{name:<15}{fact}" for name, fact in facts.items()), *map(_with_options, summary.notes)]
    )


def _overridden(reading: "ReadingSettings", **options: object) -> "ReadingSettings":
    from pydantic import ValidationError

    given = {name: value for name, value in options.items() if value is not None}
    try:
        return reading.model_validate(reading.model_dump() | given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise GatewatchError(f"--{str(problem['loc'][0]).replace('_', '-')}: {problem['msg']}") from None


def _with_options(message: str) -> str:
    """Readers name the site file's settings; here each has an option too."""
    return re.sub(
        r"reading\.(\w+)", lambda setting: f"{setting[0]} (--{setting[1].replace('_', '-')})", message
    )


@contextmanager
def _about(recording: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.path, _with_options(error.cause), error.line) from None
    except GatewatchError as error:
        raise InputError(recording, str(error)) from None


def _check_picture(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(path, "a picture's name must end in .png, .svg or .pdf")
    if path and not path.parent.is_dir():
        raise InputError(path, "its folder does not exist")


def _save(figure: "Figure", path: Path) -> None:
    try:
        figure.savefig(path, dpi=100)
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
