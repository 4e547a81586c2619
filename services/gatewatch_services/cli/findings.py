"""Shows findings in a terminal: as JSON lines, or as a summary for a person."""

import json
import sys
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from gatewatch.analysis import Finding
from gatewatch.errors import InputError
from gatewatch.report import MAX_REPLAYS, Report
from gatewatch.site import Site

_COLUMNS = ("in", "out", "jump_over", "sneak_under", "tailgate", "unpaid", "withheld")
_LISTED = 20


class Progress:
    """A bar on standard error, where that is a terminal."""

    def __init__(self, label: str) -> None:
        self._label, self._share = label, 0.0

    def update(self, share: float) -> None:
        self._share = share

    def watch(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        if not sys.stderr.isatty():
            yield from findings
            return
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        def bar() -> Table:
            row = Table.grid(padding=(0, 1))
            row.add_row(Text(self._label), ProgressBar(1, self._share, width=40), f"{self._share:.0%}")
            return row

        console = Console(stderr=True, soft_wrap=True)
        with Live(console=console, get_renderable=bar, transient=True, redirect_stdout=sys.stdout.isatty()):
            yield from findings


def show(findings: Iterable[Finding], site: Site, as_json: bool, page: Path | None) -> None:
    if page and not page.parent.is_dir():  # Say so before the work, not after it.
        raise InputError(page, "its folder does not exist")
    report = Report(site, keep=MAX_REPLAYS if page else _LISTED)
    for finding in findings:
        report.add(finding)
        if as_json:
            print(json.dumps(finding.ruling.as_json()))
    if not as_json:
        _print_summary(report)
    if page:
        page.write_text(report.html(), encoding="utf-8")
        print(f"Wrote {page}", file=sys.stderr)


def _print_summary(report: Report) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(markup=False, emoji=False, highlight=False)
    totals = [sum(counts[column] for counts in report.counts.values()) for column in _COLUMNS]
    alerts = sum(totals[2:-1])
    console.print(f"{report.site.station}: {sum(totals[:2])} passages, {alerts} alerts", style="bold")
    columns = (Column(name, str(n), justify="right") for name, n in zip(_COLUMNS, totals, strict=True))
    gates = Table(Column("gate", "all"), *columns, box=box.SIMPLE, show_footer=True, pad_edge=False)
    for gate, counts in report.counts.items():
        gates.add_row(gate, *(str(counts[column]) for column in _COLUMNS))
    console.print(gates)
    listed = Table("time", "gate", "alert", "reason", box=box.SIMPLE, pad_edge=False)
    for ruling in sorted((found.ruling for found in report.alerts[:_LISTED]), key=lambda r: r.passage.time):
        listed.add_row(_clock(ruling.passage.time), ruling.passage.gate, ruling.alert, ruling.reason)
    if alerts:
        console.print(listed)
    if alerts > _LISTED:
        console.print(f"And {alerts - _LISTED} more: --json lists them all, and --report replays them.")


def _clock(seconds: float) -> str:
    if 1e8 < seconds < 1e11:  # A date, not a count from the start of the recording.
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
    return f"{seconds:.1f} s"
