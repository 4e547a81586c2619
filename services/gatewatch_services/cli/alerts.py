"""The alert service, and the commands that work on its store."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gatewatch.errors import GatewatchError
from gatewatch_services.cli.options import METRICS_PORTS, MetricsHost, MetricsPort

if TYPE_CHECKING:
    from gatewatch.site import Site
    from gatewatch_services.alerts.store import Store

app = typer.Typer()

SiteFile = Annotated[Path, typer.Option("--site", envvar="GATEWATCH_SITE", help="The station's site file.")]
Port = Annotated[int | None, typer.Option(min=0, max=65_535, help="The console's port; 0 takes a free one.")]
Data = Annotated[Path | None, typer.Option(help="The store's folder, in place of the site's alerts.data.")]


def _load(site_file: Path, **settings: object) -> "Site":
    from gatewatch_services.runtime import load_service_site

    site = load_service_site(site_file)
    given = {key: value for key, value in settings.items() if value is not None}
    return site.model_copy(update={"alerts": site.alerts.model_copy(update=given)})


def _existing_store(site: "Site") -> "Store":
    from gatewatch_services.alerts.store import DATABASE_FILE, Store, station_folder

    if not (file := station_folder(site) / DATABASE_FILE).exists():
        raise GatewatchError(f"there is no store at {file}: start the service once, or give --data")
    return Store(site)


@app.command()
def alerts(
    site_file: SiteFile,
    port: Port = None,
    data: Data = None,
    metrics_host: MetricsHost = "127.0.0.1",
    metrics_port: MetricsPort = METRICS_PORTS["alerts"],
) -> None:
    """Run the alert service: rule on verdicts and fares, deliver alerts, and serve the console."""
    from gatewatch_services.alerts.streaming import run_alerts
    from gatewatch_services.bus.kafka import KafkaBus
    from gatewatch_services.clip_store.redis import RedisClipStore
    from gatewatch_services.runtime import SiteWatch, running

    watch = SiteWatch(site_file)
    site = _load(site_file, port=port, data=data)
    with running("alerts", metrics_host, metrics_port) as life:
        run_alerts(
            site,
            watch.current,
            lambda: KafkaBus(site.stream, life.stopping),
            RedisClipStore(site.stream),
            life,
        )


@app.command()
def review(
    recording: Annotated[Path, typer.Argument(help="Anything that `analyze` reads.")],
    site_file: SiteFile,
    fares: Annotated[Path | None, typer.Option(help="A CSV of validated fares: time,gate.")] = None,
    model: Annotated[str | None, typer.Option(help="A bundled model's name, or a bundle's folder.")] = None,
    camera: Annotated[str | None, typer.Option(help="Which of the site's cameras made it.")] = None,
    port: Port = 0,
    data: Data = None,
    browser: Annotated[bool, typer.Option(help="Open the console in a browser.")] = True,
    deliver: Annotated[
        bool, typer.Option("--deliver", help="Send the alerts to the site's webhooks, MQTT and syslog.")
    ] = False,
) -> None:
    """Analyze a recording, and review its alerts in the console. No broker is needed."""
    import shlex

    from gatewatch.analysis import analyze
    from gatewatch_services.alerts.embedded import review_folder, run_review

    folder = review_folder(_load(site_file, data=data), recording, fares, model, camera, deliver)
    site = _load(site_file, data=folder, port=port, host="127.0.0.1", fares=fares is not None)
    run_review(site, analyze(recording, site_file, fares, model, camera=camera), browser, deliver)
    export = ["gatewatch", "export-reviews", "FOLDER", "--site", str(site_file), "--data", str(folder)]
    print(f"\nYour reviews are kept. To make a data set of them:\n\n    {shlex.join(export)}")


@app.command()
def export_reviews(
    folder: Annotated[Path, typer.Argument(help="A new folder for the data set.")],
    site_file: SiteFile,
    data: Data = None,
) -> None:
    """Write reviewed alerts and a sample of ordinary passages as a data set for `train`."""
    from contextlib import closing

    from gatewatch_services.alerts.dataset import export_dataset

    with closing(_existing_store(_load(site_file, data=data))) as store:
        written = export_dataset(store, folder, "command line")
    for (side, behaviour), count in sorted(written.items()):
        print(f"{count:6}  {folder / side / behaviour}")


@app.command("test-alert")
def send_test_alert(
    site_file: SiteFile,
    kafka: Annotated[bool, typer.Option(help="Include the alerts topic.")] = True,
) -> None:
    """Send a test alert to every destination, and say which took it."""
    from gatewatch_services.alerts.delivery.trial import try_destinations

    outcomes = dict(try_destinations(_load(site_file), kafka))
    if not outcomes:
        raise GatewatchError("the site file has no webhooks, mqtt or syslog under `alerts`")
    for name, failure in outcomes.items():
        print(f"{name}: failed: {failure}" if failure else f"{name}: sent")
    raise typer.Exit(any(outcomes.values()))


@app.command()
def account(
    name: str,
    site_file: SiteFile,
    role: Annotated[Literal["viewer", "reviewer", "admin", "controller"], typer.Option()],
    token: Annotated[bool, typer.Option("--token", help="Make an API token, not a console user.")] = False,
    data: Data = None,
) -> None:
    """Add a console user or an API token, or replace its secret, and print the secret."""
    from contextlib import closing

    from gatewatch_services.alerts.records import Account

    with closing(_existing_store(_load(site_file, data=data))) as store:
        wanted = Account(name=name, role=role)
        print(store.accounts.issue("tokens" if token else "users", wanted, "command line"))
