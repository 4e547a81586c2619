from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewatch.events import Fare
from gatewatch.policy import Policy
from tests.library.walkers import ADULT, SITE, verdict

CHILD = replace(ADULT, stature=1.0)


def rule(verdicts, fares=(), heartbeats=range(400)):
    policy = Policy(SITE, fares=True)
    for time in heartbeats:
        policy.heartbeat(time)
    for time in fares:
        policy.add_fare(Fare(time, "gate-1"))
    rulings = [ruling for each in verdicts for ruling in policy.add_verdict(each)] + policy.flush()
    return sorted(rulings, key=lambda ruling: ruling.passage.time), policy


@pytest.mark.parametrize("direction", ["in", "out"])
@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [
        ("jump_over", "Went over the 0.90 m barrier, hips as high as 1.30 m."),
        ("sneak_under", "Went under the 0.90 m barrier, head as low as 0.70 m."),
    ],
)
def test_fraud_alerts_at_once(behaviour, reason, direction):
    (ruling,) = Policy(SITE, fares=True).add_verdict(verdict(5, behaviour, direction=direction))
    assert (ruling.alert, ruling.withheld, ruling.reason) == (behaviour, None, reason)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"measures": CHILD}, "A child"),
        ({"measures": replace(ADULT, seated=True)}, "wheelchair"),
        ({"measures": replace(ADULT, seen=0.1)}, "Too poor"),
        ({"measures": replace(ADULT, stature=None)}, "Too poor"),
        ({"measures": replace(ADULT, stature=3.1)}, "Too poor"),
        ({"confidence": 0.7}, "Not sure enough"),
        ({"fault": "it has moved"}, "it has moved"),
        ({"gate": "gate-2"}, "emergency mode"),
    ],
)
def test_withholds_and_says_why(changes, reason):
    policy = Policy(SITE, fares=False)
    policy.set_mode("gate-2", "emergency")
    (ruling,) = policy.add_verdict(verdict(5, "sneak_under", **changes))
    assert (ruling.alert, ruling.withheld) == (None, "sneak_under")
    assert reason in ruling.reason


FARE_CASES = {
    "paid": ([verdict(10)], [8], [None]),
    "never paid": ([verdict(10)], [], ["unpaid"]),
    "expired": ([verdict(10)], [2.9], ["unpaid"]),
    "close behind a payer": ([verdict(10), verdict(12.9)], [9], [None, "tailgate"]),
    "well behind a payer": ([verdict(10), verdict(13.1)], [9], [None, "unpaid"]),
    "two taps, then two people": ([verdict(10), verdict(11)], [7, 8], [None, None]),
    "paid at another gate": ([verdict(10, gate="gate-2")], [9], ["unpaid"]),
    "leaving": ([verdict(10, direction="out")], [], [None]),
    "a child behind": ([verdict(10), verdict(11, measures=CHILD)], [9], [None, None]),
    "a child runs ahead": ([verdict(10, measures=CHILD), verdict(11)], [9], [None, None]),
    "a jumper goes ahead": ([verdict(10, "jump_over"), verdict(11)], [9], ["jump_over", None]),
    "stamped a moment late": ([verdict(10)], [10.2], [None]),
    "the payer is confirmed second": ([verdict(11), verdict(10)], [9], [None, None]),
}


@pytest.mark.parametrize("case", FARE_CASES)
def test_matches_fares(case):
    verdicts, fares, alerts = FARE_CASES[case]
    assert [ruling.alert for ruling in rule(verdicts, fares)[0]] == alerts


def test_without_a_fare_feed_nobody_is_unpaid():
    assert Policy(SITE, fares=False).add_verdict(verdict(10))[0].alert is None


def test_waits_for_a_fare_that_arrives_late():
    policy = Policy(SITE, fares=True)
    assert policy.add_verdict(verdict(10)) + policy.advance(10.6) == []
    policy.add_fare(Fare(9, "gate-1"))
    assert [ruling.alert for ruling in policy.advance(10.7)] == [None]


def test_a_feed_that_dies_in_a_rush_accuses_nobody_and_recovers():
    crowd = [verdict(time, gate=f"gate-{time % 3 + 1}") for time in range(14, 200, 2)]
    rulings, policy = rule([verdict(10), *crowd], [9], heartbeats=())
    assert not any(ruling.alert for ruling in rulings)
    assert rulings[-1].reason == "The fare feed is silent."
    policy.advance(200)
    assert [fault.kind for fault in policy.faults] == ["fare_feed_silent"]
    policy.heartbeat(201)
    policy.advance(202)
    assert policy.faults == []


@pytest.mark.parametrize(("time", "alert"), [(60, "unpaid"), (300, None)])
def test_one_person_at_a_quiet_station_is_unpaid_only_if_the_feed_spoke_lately(time, alert):
    assert rule([verdict(10), verdict(time)], [9], heartbeats=())[0][-1].alert == alert


def test_a_gate_held_open_is_a_fault_and_no_flood():
    rulings, policy = rule([verdict(time) for time in range(10, 100, 4)])
    assert sum(bool(ruling.alert) for ruling in rulings) == 2
    assert [(fault.kind, fault.subject) for fault in policy.faults] == [("gate_without_fares", "gate-1")]


def test_fares_on_a_wrong_clock_are_no_flood():
    rulings, _ = rule([verdict(time) for time in range(10, 400, 5)], range(0, 400, 14))
    assert sum(bool(ruling.alert) for ruling in rulings) <= 5


@given(st.lists(st.tuples(st.floats(0.3, 30), st.floats(0, 6.9)), max_size=30))
def test_nobody_who_paid_is_ever_accused(people):
    time, verdicts, fares = 10, [], []
    for gap, lead in people:
        time += gap
        verdicts.append(verdict(time))
        fares.append(time - lead)
    rulings, _ = rule(verdicts, fares)
    assert [(ruling.alert, ruling.withheld) for ruling in rulings] == [(None, None)] * len(people)


@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), max_size=20))
def test_a_restart_at_each_step_gives_the_rulings_of_one_batch(people):
    policy, time, verdicts, fares, rulings = Policy(SITE, fares=True), 10, [], [], []
    for gap, pays in people:
        time += gap
        if pays:
            fares.append(time - 0.5)
            policy.add_fare(Fare(fares[-1], "gate-1"))
        verdicts.append(verdict(time))
        policy.heartbeat(time)
        rulings += policy.add_verdict(verdicts[-1]) + policy.advance(time)
        policy = Policy.restore(SITE, policy.snapshot())
    assert rulings + policy.flush() == rule(verdicts, fares)[0]
