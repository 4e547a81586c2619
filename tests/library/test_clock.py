import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewatch.clock import STEP, WINDOW, DeviceClock
from gatewatch.events import Fare, Measures, Opinion, Passage, Verdict
from gatewatch.policy import Policy
from gatewatch_training.simulator import Scenario

DAY = 86_400
EPOCH = 1.8e9
DELAY = 0.04


def timed(stamps, arrivals):
    clock = DeviceClock()
    return np.array(list(map(clock.to_host, stamps.tolist(), arrivals.tolist())), float)


def seconds(length, fps=30):
    return EPOCH + np.arange(length * fps) / fps


def alerts(crossings, fares):
    policy, rulings = Policy(Scenario().site(), fares=True), []
    for number, (crossing, fare) in enumerate(zip(crossings.tolist(), fares.tolist(), strict=True)):
        if np.isfinite(fare):
            policy.add_fare(Fare(fare, "gate-1"))
        passage = Passage(
            str(number), crossing, "cam-1", "gate-1", "in", ("1",), Measures(1.75, 1, 0.95, 1.6)
        )
        rulings += policy.add_verdict(Verdict(passage, "normal", 1, (Opinion("swift", {"normal": 1}),)))
        policy.heartbeat(crossing + 2)
        rulings += policy.advance(crossing + 2)
    return [ruling.alert or (ruling.withheld and "withheld") for ruling in rulings + policy.flush()]


@pytest.mark.parametrize("drift", [40, -40])
def test_a_day_of_drift_and_a_reset_matches_fares_as_a_true_clock_does(drift):
    rng = np.random.default_rng(0)
    true = seconds(DAY, fps=3)
    stamps = (true - EPOCH) * (1 + drift / DAY) + 1234
    reset = int(0.9 * len(true))
    stamps[reset:] -= stamps[reset]
    stalls = (rng.random(len(true)) < 0.001) * rng.uniform(0.5, 3, len(true))
    arrivals = np.maximum.accumulate(true + DELAY + rng.exponential(0.02, len(true)) + stalls)
    slewed = timed(stamps, arrivals)
    assert np.abs(slewed - true).max() < 0.15

    crossing = np.arange(100, len(true), 60)
    paid = np.arange(len(crossing)) % 20 != 7
    fares = np.where(paid, true[crossing] - rng.uniform(0.3, 6.5, len(crossing)), np.nan)
    expected = alerts(true[crossing], fares)
    assert expected == [None if pays else "unpaid" for pays in paid]
    assert alerts(slewed[crossing], fares) == expected
    set_once = stamps + (true[0] - stamps[0])
    assert alerts(set_once[crossing[: reset // 60]], fares[: reset // 60]).count("withheld") > 1000


def test_frames_stay_evenly_spaced_through_jitter_and_a_backlog():
    true = seconds(60)
    arrivals = true + DELAY + np.random.default_rng(0).uniform(0, 0.03, len(true))
    arrivals[900] += 4
    assert np.diff(timed(true - EPOCH, np.maximum.accumulate(arrivals))) == pytest.approx(1 / 30, rel=0.01)


@pytest.mark.parametrize(("device_jump", "host_jump"), [(-500, 0), (500, 0), (0, 500), (0, -2)])
def test_a_jump_in_either_clock_is_soon_forgotten(device_jump, host_jump):
    stamps, arrivals = seconds(40) - EPOCH + 1000, seconds(40)
    stamps[300:] += device_jump
    arrivals[300:] += host_jump
    settled = slice(300 + int(2 * WINDOW + 1) * 30, None)
    assert timed(stamps, arrivals)[settled] == pytest.approx(arrivals[settled], abs=0.001, rel=0)


def test_a_repeated_or_late_frame_gets_no_time():
    clock = DeviceClock()
    given = [clock.to_host(stamp, 100 + n / 10) for n, stamp in enumerate([5, 5.1, 5.1, 5.05, 5.4])]
    assert given == pytest.approx([100, 100.1, None, None, 100.4])


@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.floats(0, 20)), max_size=50))
def test_time_only_advances_and_never_leads_the_host_by_much(frames):
    clock, now, last = DeviceClock(), EPOCH, 0
    for stamp, wait in frames:
        now += wait
        if (time := clock.to_host(stamp, now)) is not None:
            assert last < time <= now + STEP + 1e-6
            last = time
