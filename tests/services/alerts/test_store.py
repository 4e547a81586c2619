import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from gatewatch.errors import GatewatchError, InputError
from gatewatch.settings.alerting import Filter
from gatewatch_services.alerts.records import Account
from gatewatch_services.alerts.service import AlertService
from gatewatch_services.alerts.store import DATABASE_FILE, DAY, Store, database, station_folder
from gatewatch_services.alerts.store.ledger import Search, Span
from tests.services.alerts.helpers import (
    FACE,
    fare,
    feed,
    filmed,
    heartbeat,
    make_site,
    raise_alert,
    status,
    unfilmed,
    verdict,
)


@pytest.fixture
def later(monkeypatch):
    now = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: now() + seconds)


def faces_on_disk(service):
    return sum(FACE in file.read_bytes() for file in (service.store.folder / "infrared").iterdir())


def filmed_alert(service, when, **more):
    alert_id = raise_alert(service, when, **more)
    service.store.evidence.collect(filmed)
    return alert_id


def test_a_store_of_schema_1_opens_whole(site):
    station_folder(site).mkdir()
    with closing(sqlite3.connect(station_folder(site) / DATABASE_FILE)) as old:
        old.executescript(Path(__file__).with_name("store_v1.sql").read_text("utf-8"))
    service = AlertService(site)
    feed(service, heartbeat(30), status(30))
    tailgate, jump = service.store.ledger.alerts(Search())
    assert (jump.status, jump.note, tailgate.alert) == ("confirmed", "red coat", "tailgate")
    assert service.store.evidence.skeleton(jump.id).person.shape == (2, 15, 3)
    assert service.store.accounts.by_password("admin", "first release").role == "admin"
    service.store.close()


def test_a_later_schema_is_applied_whole_or_not_at_all(start, site, tmp_path, monkeypatch):
    service = start()
    raise_alert(service, 5)
    script = tmp_path / "next.sql"
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, script])
    script.write_text("ALTER TABLE alerts ADD COLUMN coat TEXT; nonsense")
    with pytest.raises(InputError):
        start()
    script.write_text("ALTER TABLE alerts ADD COLUMN coat TEXT")
    assert len(start().store.ledger.alerts(Search())) == 1
    monkeypatch.undo()
    with pytest.raises(InputError, match="from a newer Gatewatch"):
        start()


@pytest.mark.parametrize(
    ("script", "cause"), [(None, "not a database"), ("CREATE TABLE t (x)", "other program")]
)
def test_a_file_that_is_not_ours_is_refused_and_left_alone(site, script, cause):
    file = station_folder(site) / DATABASE_FILE
    file.parent.mkdir()
    file.write_text("" if script else "notes " * 100)
    if script:
        with closing(sqlite3.connect(file)) as other:
            other.execute(script)
    before = file.read_bytes()
    with pytest.raises(InputError, match=cause):
        Store(site)
    assert file.read_bytes() == before


def test_a_second_service_on_one_store_is_refused(service, site):
    with pytest.raises(GatewatchError, match="already using"):
        AlertService(site)


@pytest.mark.parametrize("name", ["..", "a/../../b", "Gare de l'Est", "渋" * 200])
def test_any_station_name_makes_a_folder_inside_the_data_folder(site, tmp_path, name):
    with closing(Store(site.model_copy(update={"station": name}))) as store:
        assert store.folder.resolve().parent == tmp_path.resolve()


def test_only_the_owner_can_read_the_store_and_no_secret_is_in_it(service):
    accounts, password = service.store.accounts, service.password_file.read_text().strip()
    secrets = [
        password,
        accounts.add_token(Account(name="t", role="viewer"), ""),
        accounts.open_session("admin", ""),
    ]
    assert accounts.by_password("admin", password)
    for file in service.store.folder.glob(f"{DATABASE_FILE}*"):
        assert not any(secret.encode() in file.read_bytes() for secret in secrets)
    for path in (service.store.folder, service.password_file, service.store.database.path):
        assert path.stat().st_mode & 0o077 == 0


def test_infrared_is_kept_for_raised_alerts_only_and_never_in_the_database(start, tmp_path):
    service = start(make_site(tmp_path, keep={"sample_share": 1, "reserve_mb": 0}))
    ids = [filmed_alert(service, 5), filmed_alert(service, 6, stature=1.0)]
    ids.append(filmed_alert(service, 7, behaviour="normal", direction="out"))
    assert [service.store.evidence.with_infrared(key) is not None for key in ids] == [True, False, False]
    assert all(service.store.evidence.skeleton(key) for key in ids)
    assert faces_on_disk(service) == 1
    assert not any(FACE in file.read_bytes() for file in service.store.folder.glob(f"{DATABASE_FILE}*"))


def test_infrared_that_comes_late_is_still_fetched(service, later):
    late, never = raise_alert(service, 5), raise_alert(service, 6)
    evidence = service.store.evidence
    evidence.collect(unfilmed)
    evidence.collect(lambda passage, clip: filmed(passage, clip) if passage.id == late else clip)
    later(60)
    evidence.collect(unfilmed)
    assert evidence.with_infrared(late)
    assert not evidence.is_wanted(never)


def test_expired_infrared_is_refused_at_once_and_then_overwritten(service, later, tmp_path):
    alert_id = filmed_alert(service, 5)
    os.link(next((service.store.folder / "infrared").iterdir()), tmp_path / "same-blocks")
    later(71.9 * 3600)
    service.store.expire()
    assert service.store.evidence.with_infrared(alert_id)
    later(72.1 * 3600)
    assert service.store.evidence.with_infrared(alert_id) is None
    service.store.expire()
    assert not list((service.store.folder / "infrared").iterdir())
    assert not any((tmp_path / "same-blocks").read_bytes())
    assert service.store.evidence.skeleton(alert_id)


def test_dismissal_shortens_infrared_life_unless_it_is_taken_back(service, later):
    dismissed, restored = filmed_alert(service, 5), filmed_alert(service, 6)
    for alert_id, review in ((dismissed, "dismissed"), (restored, "dismissed"), (restored, "confirmed")):
        service.store.ledger.review(alert_id, review, "ada")
    later(11 * 60)
    service.store.expire()
    assert faces_on_disk(service) == 1
    assert service.store.evidence.with_infrared(restored)


def test_a_file_left_by_a_crash_is_destroyed(service):
    (service.store.folder / "infrared" / "half-written.clip").write_bytes(FACE)
    service.store.expire()
    assert faces_on_disk(service) == 0


def test_a_filling_disk_costs_the_oldest_infrared_and_never_an_alert(start, tmp_path, monkeypatch):
    service = start(make_site(tmp_path, keep={"reserve_mb": 1}))
    ids = [filmed_alert(service, when) for when in (1, 2, 3)]
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _: SimpleNamespace(free=(3 - faces_on_disk(service)) * 1e6)
    )
    service.store.expire()
    assert [bool(service.store.evidence.with_infrared(key)) for key in ids] == [False, True, True]
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    last = filmed_alert(service, 4)
    service.store.expire()
    assert faces_on_disk(service) == 0
    assert service.store.ledger.alert(last).status == "new"


def test_a_database_that_cannot_grow_gives_up_skeletons_for_alerts(service):
    for when in range(20):
        raise_alert(service, when)
    with service.store.database.transaction() as sql:
        sql.execute("PRAGMA max_page_count = 1")
    for when in range(20, 40):
        raise_alert(service, when)
    assert len(service.store.ledger.alerts(Search())) == 40
    assert service.store.evidence.skeleton("p0-0.000") is None


def test_retention_keeps_counts_and_undelivered_events(start, later, monkeypatch):
    monkeypatch.setattr(database, "DELETE_BATCH", 2)
    service = start(senders=[SimpleNamespace(name="siem", only=Filter(gates={"gate-2"}))])
    feed(service, fare(1), *(verdict(when) for when in range(5)), verdict(9, gate="gate-2"))
    store = service.store
    later(100 * DAY)
    store.expire()
    assert (len(store.ledger.passages(Span())), len(store.ledger.alerts(Search()))) == (0, 6)
    assert len(store.outbox.after(0, 100)) == store.outbox.backlog("siem")[0] == 1
    later(400 * DAY)
    store.expire()
    assert not store.ledger.alerts(Search())
    assert not store.database.rows("SELECT 1 FROM skeletons UNION SELECT 1 FROM fares")
    assert store.counts.totals(["hour"], None, None, None, 10)[0]["jump_over"] == 6


def test_hours_are_the_stations_own(start, tmp_path):
    service = start(make_site(tmp_path, timezone="Asia/Kolkata"))
    midnight_utc = 1_800_057_600
    feed(service, *(verdict(midnight_utc + minutes * 60) for minutes in (10, 29, 31)))
    totals = service.store.counts.totals(["hour_of_day"], None, None, None, 10)
    assert [(row["hour_of_day"], row["passages"]) for row in totals] == [(5, 2), (6, 1)]
