from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewatch.errors import InputError
from gatewatch.events import Fare
from gatewatch.readers import read_fares
from gatewatch.readers.labels import Label, read_labels
from gatewatch.readers.times import WrittenTimes, likely_unit
from gatewatch.settings.reading import ReadingSettings

GATES = ["gate-1", "Porte-Été"]
MOMENT = datetime(2026, 1, 31, 20, 5, 9, 250_000, UTC).timestamp()


@pytest.fixture
def fares(tmp_path):
    def fares(content, **settings):
        (tmp_path / "fares.csv").write_text(content, encoding="utf-8")
        return list(read_fares(tmp_path / "fares.csv", GATES, ReadingSettings(**settings)))

    return fares


@pytest.mark.parametrize(
    "content",
    [
        "time,gate\n1.5,gate-1\n20,Porte-Été\n",
        "time,gate\n20,Porte-Été\n1.5,gate-1\n",
        "time,gate\n1.5, GATE 1 \n20,porte_e\u0301te\u0301\n",
        "\ufeffFares, by time\r\n\r\nGate;Card;Time\r\ngate-1;a;1,5\r\n;;\r\nPorte-Été;b;20",
        'Timestamp\tGate ID\tNote\n1.5\tgate-1\t"two\nlines"\n20\tPorte-Été\n',
    ],
)
def test_fares_come_in_time_order_with_the_sites_names(content, fares):
    assert fares(content) == [Fare(1.5, "gate-1"), Fare(20, "Porte-Été")]


def test_a_header_alone_is_no_fares(fares):
    assert fares("time,gate\n") == []


@pytest.mark.parametrize(
    "written",
    [
        "2026-01-31T20:05:09.25Z",
        "2026-01-31 20:05:09.250",
        "2026-02-01T01:35:09.25+0530",
        "2026-01-31 20:05:09.25 UTC",
        "20260131T200509.25Z",
        "2026/01/31 20:05:09:250",
        "2026-01-31--20-05-09-250",
        "31/01/2026 20:05:09.25",
        "1/31/2026 8:05:09.25 PM",
        "31.01.26 20:05:09,25",
        "31 Jan 2026 20:05:09.25",
        "Sat, January 31, 2026 15:05:09.25 -05:00",
    ],
)
def test_spellings_of_one_moment(written, fares):
    assert fares(f'time,gate\n"{written}",gate-1\n')[0].time == pytest.approx(MOMENT, abs=1e-4)


def test_a_date_column_beside_the_time(fares):
    assert fares("date,time,gate\n2026-01-31,20:05:09.25,gate-1\n")[0].time == MOMENT


def test_a_date_that_reads_both_ways_needs_a_setting_or_a_telling_row(fares):
    content, february = "time,gate\n01/02/2026 20:05:09.25,gate-1\n", MOMENT + 86_400
    with pytest.raises(InputError, match=r"line 2: .* set reading\.date_order"):
        fares(content)
    assert fares(content, date_order="day_first")[0].time == february
    assert fares(content + "13/02/2026 08:00:00,gate-1\n")[0].time == february


def test_local_times_run_on_through_the_hour_that_repeats(fares):
    first, second = fares(
        "time,gate\n2026-10-25 02:59:00,gate-1\n2026-10-25 02:01:00,gate-1\n", timezone="Europe/Paris"
    )
    assert (first.time, second.time - first.time) == (
        datetime(2026, 10, 25, 0, 59, tzinfo=UTC).timestamp(),
        120,
    )


def test_times_of_day_run_on_past_midnight(fares):
    assert [fare.time for fare in fares("time,gate\n23:59:59,gate-1\n00:00:01,gate-1\n")] == [86_399, 86_401]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time,card\n1,a\n", "line 1: the column gate is missing"),
        ("1,gate-1\n", "line 1: the header time,gate is missing"),
        ("time,gate\n1,gate-1\n2,gate-11\n", r"line 3: the site has no gate 'gate-11' \(it has gate-1, "),
        ("time,gate\n1,gate-1\n2,\n", "line 3: the gate is empty"),
        ("time,gate\n1,gate-1\n,gate-1\n", "line 3: time: '' is not a time"),
        ("time,gate\n1,gate-1\ninf,gate-1\n", "line 3: time: 'inf' is not a time"),
        ("time,gate\n1769889909250,gate-1\n", "line 2: time: '1769889909250' is not a time in seconds"),
        ("time,gate\n1,5,gate-1\n", "line 2: the row has 3 cells"),
        ("time,gate\n2026-01-31 20:05,gate-1\n", "line 2: time: .* is not a time with seconds"),
        ("time,gate\n2026-02-30 20:05:09,gate-1\n", "line 2: time: .* day"),
        ('time,gate,note\n1,gate-1,"a\n2,gate-1,b\n', "line 2: a quotation mark opens here"),
    ],
)
def test_bad_fares(content, message, fares):
    with pytest.raises(InputError, match=rf"fares\.csv, {message}"):
        fares(content)


def test_labels(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("Time;Behaviour;Gate;Person\n2,5;jump_over;GATE-1;p1\n1;normal\n")
    assert read_labels(path, GATES) == [
        Label(2, 2.5, "jump_over", "gate-1", "p1"),
        Label(3, 1, "normal", None, None),
    ]


@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2099, 1, 1)),
    st.integers(-44, 56),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%d.%m.%Y %H:%M:%S,%f %z", "%b %d %Y %I:%M:%S.%f %p %z"]),
)
def test_any_moment_reads_back(moment, quarter_hours, form):
    moment = moment.replace(tzinfo=timezone(timedelta(minutes=15 * quarter_hours)))
    seconds = WrittenTimes(ReadingSettings()).seconds(moment.strftime(form))
    assert seconds == pytest.approx(moment.timestamp(), abs=1e-5)


@given(st.floats(5, 45), st.sampled_from([0, 9000, 1.8e9]))
def test_the_unit_of_a_counter_follows_from_any_usual_rate(rate, start):
    for unit, per_second in {"s": 1, "ms": 1e3, "us": 1e6, "100ns": 1e7, "ns": 1e9}.items():
        assert likely_unit(start * per_second, per_second / rate) == unit
