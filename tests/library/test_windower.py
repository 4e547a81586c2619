from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatewatch.clips import CROSSING_FRAME
from gatewatch.errors import GatewatchError
from gatewatch.frames import Frames
from gatewatch.skeleton import HIPS, Joint
from gatewatch.windower import Windower
from gatewatch_training.simulator import Scenario, simulate
from tests.library.walkers import SITE, recording, sightings, walker

THROUGH = walker("a", (0, 0, -2), (4, 0, 2))
SWAYING = [(2 + step / 2, 0, 0.15 * (-1) ** step) for step in range(12)]


def found(*walkers):
    return [(p.gate, p.direction, round(p.time, 1)) for p, _ in sightings(recording(*walkers))]


def in_station(simulation):
    return simulation.frames.transformed(simulation.site.cameras[0].to_station)


@pytest.fixture(scope="module")
def rush():
    return in_station(simulate(Scenario(seconds=40, faults=1, fraud_share=0.3, passages_per_minute=45)))


CASES = {
    "in": ([THROUGH], [("gate-2", "in", 2)]),
    "out": ([walker("a", (0, 1, 2), (4, 1, -2))], [("gate-3", "out", 2)]),
    "diagonally": ([walker("a", (0, 0, -2), (4, -2, 2))], [("gate-1", "in", 2)]),
    "over a cabinet": ([walker("a", (0, 0.52, -2), (4, 0.52, 2))], [("gate-3", "in", 2)]),
    "in and out again": (
        [walker("a", (0, 0, -2), (3, 0, 1), (6, 0, -2))],
        [("gate-2", "in", 2), ("gate-2", "out", 4)],
    ),
    "past the end of the line": ([walker("a", (0, 1.8, -2), (4, 1.8, 2))], []),
    "turning back": ([walker("a", (0, 0, -2), (2, 0, 0.1), (4, 0, -2))], []),
    "hovering, then leaving": ([walker("a", (0, 0, -2), *SWAYING, (10, 0, -2))], []),
    "hovering, then going in": ([walker("a", (0, 0, -2), *SWAYING, (9.65, 0, 2))], [("gate-2", "in", 7.7)]),
    "a poster on the line": ([walker("a", *SWAYING)], []),
    "close together": (
        [THROUGH, walker("b", (0.4, 0, -2), (4.4, 0, 2))],
        [("gate-2", "in", 2), ("gate-2", "in", 2.4)],
    ),
    "lost across the barrier": (
        [walker("a", (0, 0, -2), (1.6, 0, -0.4)), walker("b", (2.4, 0, 0.4), (4, 0, 2))],
        [("gate-2", "in", 2)],
    ),
    "lost for good just past it": ([walker("a", (0, 0, -2), (2.2, 0, 0.2))], [("gate-2", "in", 2)]),
    "one person under two ids": ([THROUGH, walker("b", (1, 0.03, -1), (4, 0.03, 2))], [("gate-2", "in", 2)]),
    "one goes and another comes": (
        [walker("a", (0, 0, -0.6), (2, 0, -0.6)), walker("b", (2.5, 0, 0.6), (4, 0, 2))],
        [],
    ),
    "an id reused on the far side": (
        [walker("a", (0, 0, -2), (1, 0, -1)), walker("a", (1.1, 0, 1.5), (2, 0, 2))],
        [],
    ),
    "ids swapped between neighbours": (
        [
            walker("a", (0, 0, -2), (1.5, 0, -0.5)) + walker("b", (1.54, 0, -0.46), (4, 0, 2)),
            walker("b", (0, 1, 2.2), (1.5, 1, 0.7)) + walker("a", (1.54, 1, 0.66), (4.2, 1, -2)),
        ],
        [("gate-2", "in", 2), ("gate-3", "out", 2.2)],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_counts_real_crossings_only(case):
    walkers, expected = CASES[case]
    assert found(*walkers) == expected


def test_hidden_hips_do_not_lose_the_passage():
    frames = recording(THROUGH)
    frames.joints[40:80, [Joint.PELVIS, *HIPS]] = np.nan
    assert len(sightings(frames)) == 1


def test_one_wild_frame_is_no_passage():
    frames = recording(walker("a", (0, 0, -0.3), (4, 0, -0.3)))
    frames.joints[60, :, 1] += 0.6
    assert sightings(frames) == []


def test_the_id_held_at_the_crossing_comes_first():
    before, after = walker("old", (0, 0, -2), (1, 0, -1)), walker("new", (1.2, 0, -0.8), (4, 0, 2))
    ((passage, _),) = sightings(recording(before, after))
    assert passage.bodies == ("new", "old")


def test_clip_is_in_the_gate_frame_with_the_nearest_person_and_no_poster():
    poster, far = walker("poster", (0, 1.3, 0), (9, 1.3, 0)), walker("far", (4, -1, 3), (8, -1, 2))
    near = walker("near", (4, 0, -2), (8, 0, -0.5))
    ((passage, clip),) = sightings(recording(walker("a", (4, 1.1, 2), (8, 1.1, -2)), poster, far, near))
    assert passage.bodies == ("a", "near")
    assert clip.person[CROSSING_FRAME, Joint.PELVIS, :2] == pytest.approx([-0.1, 0], abs=0.01)
    assert (np.diff(clip.person[:, Joint.PELVIS, 1]) > 0).all()
    assert clip.other[CROSSING_FRAME, Joint.PELVIS, :2] == pytest.approx([1, 1.25], abs=0.01)


def test_clip_closes_half_a_second_after_the_crossing():
    windower = Windower(SITE, "cam-1")
    closed = [run.until for run in recording(THROUGH).split(0.1, 0) if windower.feed(run)]
    assert closed == [pytest.approx(2.55, abs=0.06)]


@pytest.mark.parametrize("fps", [7, 15, 30, 60])
def test_finds_each_simulated_passage_despite_a_poor_tracker(fps):
    simulation = simulate(Scenario(seconds=90, fps=fps, faults=1, fraud_share=0.3, seed=fps))
    passages = sorted((p.gate, p.time, p.direction) for p, _ in sightings(in_station(simulation)))
    truth = sorted((t.gate, t.time, t.direction) for t in simulation.truth)
    assert passages == [(gate, pytest.approx(time, abs=0.6), way) for gate, time, way in truth]


@settings(max_examples=8)
@given(st.floats(0.05, 7))
def test_neither_the_runs_nor_a_handover_change_the_result(rush, seconds):
    windower, pieced = Windower(SITE, "cam-1"), []
    for run in rush.split(seconds, 0):
        pieced += windower.feed(run)
        windower = Windower.restore(SITE, "cam-1", windower.snapshot())
    pieced += windower.flush()
    assert [(p, clip.pack()) for p, clip in pieced] == [(p, clip.pack()) for p, clip in sightings(rush)]


@settings(max_examples=10)
@given(st.integers(5, 35))
def test_a_fresh_windower_finds_the_rest_under_the_same_ids(rush, crash):
    runs, windower, fresh = list(rush.split(1, 0)), Windower(SITE, "cam-1"), Windower(SITE, "cam-1")
    before = {p.id for run in runs[:crash] for p, _ in windower.feed(run)}
    after = {p.id for run in runs if run.until >= windower.needs_since for p, _ in fresh.feed(run)}
    assert before | after | {p.id for p, _ in fresh.flush()} == {p.id for p, _ in sightings(rush)}


def test_repeated_frames_are_ignored(rush):
    windower = Windower(SITE, "cam-1")
    assert windower.feed(rush)
    assert windower.feed(rush) == []


def test_state_stays_small_however_long_someone_stands_there():
    windower = Windower(SITE, "cam-1")
    windower.feed(recording(walker("a", (0, 0, -2), (2, 0, 0.1), (120, 0, 0.1))))
    assert len(windower.snapshot()) < 120_000
    windower.feed(replace(recording(THROUGH[:1]).shifted(200), until=200))
    assert len(windower.snapshot()) < 1000


def test_refuses_a_snapshot_that_does_not_fit():
    with pytest.raises(GatewatchError, match="other gates"):
        Windower.restore(Scenario(gates=2).site(), "cam-1", Windower(SITE, "cam-1").snapshot())
    with pytest.raises(GatewatchError, match="damaged"):
        Windower.restore(SITE, "cam-1", b"\x93\x01")


def test_refuses_a_frame_with_too_many_bodies():
    crowd = Frames(np.zeros(65), [str(n) for n in range(65)], np.ones((65, 15, 3), np.float32), 0)
    with pytest.raises(GatewatchError, match="65 bodies; the limit is 64"):
        sightings(crowd)
