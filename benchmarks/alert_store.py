"""Times every route of the alert API, over HTTP, on a small store and on one with a million passages.

python -m benchmarks.alert_store
"""

import logging
import secrets
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import httpx
import numpy as np
import structlog

from gatewatch.clips import Clip
from gatewatch.events import Measures, Opinion, Passage, Verdict
from gatewatch.messages import FareMessage, VerdictMessage
from gatewatch.site import Site
from gatewatch_services.alerts.api.server import serving
from gatewatch_services.alerts.records import Account
from gatewatch_services.alerts.service import AlertService
from gatewatch_training.datasets.gates import gate_examples
from gatewatch_training.simulator.infrared import render_clip

SIZES = (100_000, 1_000_000)
GATES, DAYS, REPEATS, GOAL_MS = 30, 90, 5, 200
DAY = 86_400
BULK = "whole CSV export"

# One passage in twenty is an alert, and one in fifty a withheld one. Traffic is even, day and night, which
# gives the table of counts as many rows as it can have.
FILL = """
WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {size}),
kinds (k, kind) AS (VALUES (0, 'jump_over'), (1, 'sneak_under'), (2, 'tailgate'), (3, 'unpaid'))
INSERT INTO passages
SELECT NULL, lower(hex(randomblob(12))), {now}, {now} - {span} * (1 - n * 1.0 / {size}), 'cam-1',
       'gate-' || ((n * 7 + n / 20) % {gates}), 'in', 'normal', 0.99,
       iif(n % 20 = 0, (SELECT kind FROM kinds WHERE k = n / 20 % 4), NULL), iif(n % 50 = 1, 'unpaid', NULL)
FROM numbers;
INSERT INTO alerts
SELECT NULL, id, stored, time, CAST(time / 3600 AS INTEGER) * 3600, camera, gate, direction,
       coalesce(alert, withheld), behaviour, confidence,
       CASE WHEN withheld NOTNULL THEN 'withheld' WHEN seq % 7 = 0 THEN 'dismissed'
            WHEN seq % 7 < 5 THEN 'confirmed' ELSE 'new' END,
       'Went over the 0.90 m barrier, hips as high as 1.24 m.', NULL, NULL, NULL, NULL,
       json_array(json_object('model', 'swift', 'votes', json('true'), 'probabilities',
                              json_object('normal', 0.005, 'jump_over', 0.99, 'sneak_under', 0.005)))
FROM passages WHERE coalesce(alert, withheld) NOTNULL;
INSERT INTO hourly
SELECT CAST(time / 3600 AS INTEGER) * 3600 AS hour, gate, CAST(time / 3600 AS INTEGER) % 24, count(*),
       total(alert = 'jump_over'), total(alert = 'sneak_under'), total(alert = 'tailgate'),
       total(alert = 'unpaid'), count(withheld), 0
FROM passages GROUP BY hour, gate;
INSERT INTO audit SELECT NULL, stored, 'ada', 'viewed skeleton', id, '' FROM alerts;
INSERT INTO events SELECT NULL, stored, opinions FROM alerts
"""


def make_site(folder: Path) -> Site:
    camera = {"id": "cam-1", "to_station": [[1, 0, 0, 0], [0, 0, 1, -3], [0, -1, 0, 1.8]]}
    gates = [{"id": f"gate-{n}", "camera": "cam-1", "centre": [n, 0], "entry": [0, 1]} for n in range(GATES)]
    alerts = {"data": folder, "port": 0, "timezone": "UTC"}
    return Site.model_validate({"station": "bench", "cameras": [camera], "gates": gates, "alerts": alerts})


def take_passage(service: AlertService, clip: Clip, when: float, gate: str, jumped: bool) -> Passage:
    passage = Passage(
        secrets.token_hex(12), when, "cam-1", gate, "in", ("person",), Measures(1.75, 1, 1.2, 1)
    )
    verdict = Verdict(passage, "jump_over" if jumped else "normal", 0.99, (Opinion("swift", {"normal": 1}),))
    if not jumped:
        service.referee.take(FareMessage(station="bench", time=when - 1, gate=gate))
    service.referee.take(VerdictMessage("bench", verdict, clip, when))
    return passage


def requests(
    service: AlertService, client: httpx.Client, clip: Clip
) -> dict[str, Callable[[], httpx.Response]]:
    now, store, ticks = time.time(), service.store, count()
    passage = take_passage(service, clip, now, "gate-0", jumped=True)
    fresh = [take_passage(service, clip, now, "gate-0", jumped=True).id for _ in range(REPEATS)]
    service.referee.save()
    store.evidence.add_infrared(passage, now, clip)
    oldest, alert = store.database.rows("SELECT id FROM alerts WHERE seq = 200")[0][0], f"alerts/{passage.id}"
    login = {"name": "admin", "password": service.password_file.read_text().strip()}

    def get(path: str, **query: object) -> Callable[[], httpx.Response]:
        return partial(client.get, path, params=query)

    def fares() -> httpx.Response:
        batch = [{"station": "bench", "gate": "gate-1", "time": now + next(ticks) / 1000} for _ in range(100)]
        return client.post("fares", json=batch)

    return {
        "alerts, first page": get("alerts"),
        "alerts, 500 at once": get("alerts", limit=500),
        "alerts, a page near the end": get("alerts", before=oldest),
        "alerts to review": get("alerts", status=["new", "acknowledged"]),
        "alerts reviewed": get("alerts", status=["confirmed", "dismissed"]),
        "alerts by gate and kind": get("alerts", gate="gate-7", alert="tailgate"),
        "alerts, text that matches none": get("alerts", text="no such words"),
        "passages, first page": get("passages"),
        "passages by gate, deep": get("passages", gate="gate-7", before=oldest),
        "one alert": get(alert),
        "its replay": get(f"{alert}/evidence"),
        "its infrared": get(f"{alert}/infrared"),
        "acknowledge": lambda: client.post(f"alerts/{fresh.pop()}/acknowledge"),
        "confirm": partial(client.post, f"{alert}/confirm"),
        "dismiss": partial(client.post, f"{alert}/dismiss"),
        "station": get("station"),
        "set a mode": lambda: client.put(
            "modes", json={"gates": ["gate-2"], "mode": ("open", "normal")[next(ticks) % 2]}
        ),
        "100 fares": fares,
        "counts by gate, all time": get("counts"),
        "counts by hour, all time": get("counts", by="hour"),
        "counts by gate and hour of day": get("counts", by=["gate", "hour_of_day"]),
        "counts by gate and hour, a week": get("counts", by=["gate", "hour"], since=now - 7 * DAY),
        "counts of reviews": get("counts/reviews"),
        "1,000 events to catch up on": lambda: get(
            "events", after=store.outbox.latest() - 1000, follow=False
        )(),
        "event schema": get("events/schema"),
        "audit trail": get("audit"),
        "audit trail of one alert": get("audit", target=oldest),
        "accounts": get("accounts/users"),
        "issue a token": partial(client.put, "accounts/tokens/wall", json={"role": "viewer"}),
        "sign in": partial(client.post, "session", json=login),
        "CSV of a week": get("alerts.csv", since=now - 7 * DAY),
        BULK: get("alerts.csv"),
    }


def milliseconds(request: Callable[[], httpx.Response]) -> tuple[float, float]:
    """Median CPU time, of client and server together, and median wall time."""
    runs = []
    for _ in range(REPEATS):
        cpu, wall = time.process_time(), time.perf_counter()
        request().raise_for_status()
        runs.append((time.process_time() - cpu, time.perf_counter() - wall))
    cpu, wall = (1000 * statistics.median(column) for column in zip(*runs, strict=True))
    return cpu, wall


def intake_microseconds(service: AlertService, clip: Clip, passages: int = 4000) -> float:
    """CPU for each passage with its fare, saving as often as 100 cameras would make it."""
    now, start = time.time(), time.process_time()
    for number in range(passages):
        jumped = number % 20 == 0
        take_passage(service, clip, now + 100 + number / 50, f"gate-{number % GATES}", jumped)
        if jumped:
            service.referee.save()
    return 1e6 * (time.process_time() - start) / passages


def measure(size: int, clip: Clip) -> tuple[dict[str, tuple[float, float]], str]:
    with tempfile.TemporaryDirectory() as folder:
        service = AlertService(make_site(Path(folder)))
        with service.store.database.transaction() as sql:
            sql.execute("PRAGMA cache_size = -200000")
            for statement in FILL.format(size=size, now=time.time(), span=DAYS * DAY, gates=GATES).split(";"):
                sql.execute(statement)
            sql.execute("PRAGMA cache_size = -2000")
        assert len(service.store.counts.totals(["gate"], None, None, None, size)) == GATES
        token = service.store.accounts.add_token(Account(name="bench", role="admin"), "bench")
        headers = {"authorization": f"Bearer {token}"}
        with (
            serving(service) as address,
            httpx.Client(base_url=f"{address}/api/", headers=headers, timeout=60) as client,
        ):
            timings = {name: milliseconds(call) for name, call in requests(service, client, clip).items()}
        intake, megabytes = (
            intake_microseconds(service, clip),
            service.store.database.path.stat().st_size / 1e6,
        )
        service.store.close()
    return (
        timings,
        f"{size:,} passages: {megabytes:.0f} MB without evidence; {intake:.0f} µs to take in one more",
    )


def main() -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    clip = gate_examples(1, seed=0)[0].clip
    clip = replace(clip, infrared=render_clip(clip, np.random.default_rng(0)))
    results, remarks = zip(*(measure(size, clip) for size in SIZES), strict=True)
    print(f"{'Milliseconds, CPU / wall':34}", *(f"{size:>16,}" for size in SIZES))
    for name in results[0]:
        print(f"{name:34}", *("{:8.1f} /{:6.1f}".format(*timings[name]) for timings in results))
    slowest = max(results[-1].keys() - {BULK}, key=lambda name: results[-1][name][1])
    print(*remarks, sep="\n")
    print(f"Slowest page or query: {slowest}, {results[-1][slowest][1]:.0f} ms (goal {GOAL_MS})")


if __name__ == "__main__":
    main()
