"""Memory over a long run with infrared: `python -m benchmarks.soak [MINUTES]`."""

import sys
import time

import redis
from rich.console import Console
from rich.table import Table

from benchmarks.line import SERVICES, Line, line_site, megabytes, servers

CAMERAS = 12
READINGS = 10


def main(minutes: float = 30) -> None:
    table = Table("Minute", *SERVICES, "Redis", "Redis keys", "Passages", title=f"{CAMERAS} cameras; MB")
    with servers() as on, Line(on, line_site(CAMERAS, infrared=True)) as line:
        line.start()
        began, store = time.monotonic(), redis.Redis(port=on.redis.port)
        for reading in range(1, READINGS + 1):
            minute = minutes * reading / READINGS
            time.sleep(max(0, began + 60 * minute - time.monotonic()))
            sizes = [megabytes(line.named[name]) for name in SERVICES] + [store.info()["used_memory"] / 1e6]
            counts = store.dbsize(), line.named["alerts"].metric("gatewatch_passages_total")
            row = [f"{minute:g}", *(f"{figure:,.0f}" for figure in (*sizes, *counts))]
            print(*row, sep="\t", file=sys.stderr, flush=True)
            table.add_row(*row)
        table.caption = "{:,} of {:,} passages lost".format(*line.lost())
    Console(width=110).print(table)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
