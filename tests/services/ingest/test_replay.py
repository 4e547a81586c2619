import numpy as np
import pytest
import yaml

from gatewatch.analysis import analyze, analyze_frames
from gatewatch.errors import GatewatchError
from gatewatch.frames import Frames
from gatewatch.infrared import InfraredFrame
from gatewatch.recordings import recording_to
from gatewatch.settings.source import IngestSettings, SimulatorSettings
from gatewatch.site import load_site
from gatewatch.windower import Windower
from gatewatch_services.ingest.feed import Feed
from gatewatch_services.ingest.outbox import Outbox
from gatewatch_services.ingest.replay import tapes
from gatewatch_services.ingest.replay.player import Cue, Player
from tests.services.ingest.rig import FAST, SIMULATOR, Bus, assert_same_rows, play, simulation, write_site

RECORDING = {"kind": "recording", "path": "scene/skeletons.csv", "fares": "scene/fares.csv"}
ONCE = SIMULATOR | {"loop": False}
NOW = 1.8e9


def tracked():
    return simulation().frames.transformed(simulation().site.cameras[0].to_station)


@pytest.fixture
def folder(tmp_path):
    simulation().write(tmp_path / "scene")
    return tmp_path


@pytest.mark.parametrize("kept_bytes", [tapes.KEPT_BYTES, 0], ids=["in memory", "from the file"])
def test_a_recording_is_published_as_analyze_reads_it(folder, monkeypatch, kept_bytes):
    monkeypatch.setattr(tapes, "KEPT_BYTES", kept_bytes)
    site_file = write_site(folder, {"cam-1": RECORDING}, **FAST)
    bus = play(site_file)
    messages = bus.skeletons()
    streamed = analyze_frames([message.frames for message in messages], load_site(site_file), bus.fares())
    analyzed = analyze(folder / RECORDING["path"], site_file, folder / RECORDING["fares"])
    rulings = [{(f.ruling.passage.id, f.ruling.alert) for f in findings} for findings in (streamed, analyzed)]
    assert rulings[0] == rulings[1]
    assert any(alert for _, alert in rulings[0])
    assert [message.sequence for message in messages] == list(range(len(messages)))
    assert [message.last for message in messages] == [False] * (len(messages) - 1) + [True]


def test_a_heartbeat_follows_every_fare_that_it_vouches_for(folder):
    bus = play(write_site(folder, {"cam-1": RECORDING, "cam-2": ONCE | {"seed": 4}}, **FAST))
    times = [message.time for message in bus.fare_messages()]
    assert times == sorted(times)
    assert times[-1] >= bus.frames().until
    assert [fare for fare in bus.fares() if fare.gate.startswith("gate")] == simulation().fares
    assert any(fare.gate.startswith("cam-2") for fare in bus.fares())


def test_heartbeats_stop_where_a_recordings_fares_do(folder):
    (folder / RECORDING["fares"]).write_text("time,gate\n3,gate-1\n12,gate-2\n")
    messages = play(write_site(folder, {"cam-1": RECORDING}, **FAST)).fare_messages()
    heartbeats = [message.time for message in messages if message.heartbeat]
    assert 3 <= heartbeats[0] < 4.1
    assert 10.9 < heartbeats[-1] <= 12


def test_without_fares_there_are_no_heartbeats(folder):
    assert not play(write_site(folder, {"cam-1": RECORDING | {"fares": None}}, **FAST)).fare_messages()


def test_the_simulator_is_moved_onto_the_sites_gates(tmp_path):
    site_file = write_site(tmp_path, {"cam-1": ONCE}, **FAST)
    settings = yaml.safe_load(site_file.read_text())
    for gate, y in zip(settings["gates"], (4, 5, 6), strict=True):
        gate |= {"centre": [20, y], "entry": [1, 0]}
    site_file.write_text(yaml.safe_dump(settings))
    bus, reversed_ids = play(site_file), {"gate-1": "gate-3", "gate-2": "gate-2", "gate-3": "gate-1"}

    passages = [sighting.passage for sighting in Windower(load_site(site_file), "cam-1").feed(bus.frames())]
    unmoved = [sighting.passage for sighting in Windower(simulation().site, "cam-1").feed(tracked())]
    assert [(p.gate, p.direction) for p in passages] == [(reversed_ids[p.gate], p.direction) for p in unmoved]
    assert [fare.gate for fare in bus.fares()] == [reversed_ids[fare.gate] for fare in simulation().fares]
    pictured = {body for picture in bus.pictures() if picture.rendered for body in picture.bodies}
    assert all(pictured & set(passage.bodies) for passage in passages)


def test_a_recordings_infrared_is_played_with_it(tmp_path):
    picture = InfraredFrame(5.0, b"jpeg", (0, 0, 9, 9), {"1": (1, 1, 8, 8)})
    with recording_to(tmp_path / "walk.mcap", "cam-1") as recorder:
        recorder.write(simulation().frames, [picture])
    bus = play(write_site(tmp_path, {"cam-1": {"kind": "recording", "path": "walk.mcap"}}, **FAST))
    assert_same_rows(bus.frames(), tracked())
    assert bus.pictures() == [picture]


def test_a_finished_recording_plays_again_only_when_asked_and_then_later(folder):
    site_file = write_site(folder, {"cam-1": RECORDING}, speed=1e5)
    first = play(site_file).frames()
    assert not play(site_file).skeletons()
    again = play(site_file, again=True).frames()
    assert len(again) == len(first)
    assert again.times[0] > first.until


def test_a_recording_that_cannot_be_read_stops_no_other(folder):
    bus, sources = Bus(), {"cam-1": RECORDING, "cam-2": {"kind": "recording", "path": "absent.csv"}}
    with pytest.raises(GatewatchError, match=r"cam-2: .*absent.csv: No such file"):
        play(write_site(folder, sources, **FAST), bus)
    assert len(bus.frames()) == len(tracked())


def test_fares_on_another_clock_are_refused(folder):
    (folder / RECORDING["fares"]).write_text("time,gate\n1800000000,gate-1\n")
    with pytest.raises(GatewatchError, match="same clock"):
        play(write_site(folder, {"cam-1": RECORDING}, **FAST))


def test_recordings_whose_own_clocks_lie_years_apart_are_both_played(tmp_path):
    for name, shift in (("early", 0), ("late", NOW)):
        with recording_to(tmp_path / name, name) as recorder:
            recorder.write(simulation().frames.shifted(shift))
    sources = {name: {"kind": "recording", "path": name} for name in ("early", "late")}
    bus = play(write_site(tmp_path, sources, **FAST))
    assert_same_rows(bus.frames("late").shifted(-NOW), bus.frames("early"))


class Deck:
    """A player on a clock that the test turns."""

    def __init__(self, state, now, source=SIMULATOR, buffer=1e8, **settings):
        self.bus, self.outbox, self.now = Bus(), Outbox(buffer), now
        self.producer = self.bus.producer()
        site, source = simulation().site, SimulatorSettings(**source, infrared={"rate": 0})
        feed = Feed(site.station, site.cameras[0], self.outbox)
        self.player = Player(site.station, IngestSettings(**settings), self.outbox, state / "progress.json")
        self.player.add([Cue("cam-1", source, tapes.load_tape(site, site.cameras[0], source), feed)], now)

    def run(self, seconds):
        end = self.now + seconds
        while self.now < end:
            self.now += self.player.step(self.now) + 1e-6
            self.outbox.send(self.producer, 0)
        return self.bus


def test_real_time_is_packed_by_tenths_and_an_empty_station_by_halves(tmp_path):
    busy = Deck(tmp_path / "busy", NOW).run(20).skeletons()
    empty = (
        Deck(tmp_path / "empty", NOW, SIMULATOR | {"passages_per_minute": 0, "faults": 0}).run(20).skeletons()
    )
    assert np.median(np.diff([message.frames.until for message in busy])) == pytest.approx(0.1, abs=0.001)
    assert 30 < len(empty) <= 41
    assert all(
        message.live and message.captured == pytest.approx(message.frames.until, abs=0.001, rel=0)
        for message in busy
    )


def test_a_loop_repeats_frames_and_fares_a_lap_later(tmp_path):
    bus = Deck(tmp_path, NOW, speed=10, clock="recording").run(6.05)
    assert_same_rows(next(bus.frames().split(59.99, 0)), Frames.join([tracked(), tracked().shifted(30)]))
    fares = [fare.time for fare in simulation().fares]
    assert [fare.time for fare in bus.fares() if fare.time < 60] == fares + [time + 30 for time in fares]


@pytest.mark.parametrize("settings", [{}, {"speed": 5}, {"clock": "recording"}], ids=str)
def test_a_clean_restart_carries_on_exactly(tmp_path, settings):
    whole = Deck(tmp_path / "whole", NOW, **settings).run(70)
    first = Deck(tmp_path, NOW, **settings)
    first.run(12.34)
    first.player.mark()
    first.outbox.send(first.producer, 0)
    second = Deck(tmp_path, NOW + 20, **settings).run(30)
    joined, fares = Frames.join([first.bus.frames(), second.frames()]), first.bus.fares() + second.fares()
    assert_same_rows(joined, next(whole.frames().split(joined.until, 0)))
    assert fares == whole.fares()[: len(fares)]


def test_after_a_crash_what_was_not_acknowledged_is_sent_with_the_same_times(tmp_path):
    whole = Deck(tmp_path / "whole", NOW).run(40).frames()
    crashed = Deck(tmp_path, NOW)
    crashed.run(10)
    crashed.bus.set_reachable(False)
    acknowledged = crashed.run(5).frames().until
    resumed = Deck(tmp_path, NOW + 18).run(10).frames()
    assert acknowledged - 1.2 < resumed.times[0] < acknowledged + 0.1
    expected = whole.times[(whole.times >= resumed.times[0]) & (whole.times <= resumed.until)]
    np.testing.assert_array_equal(resumed.times, expected)


@pytest.mark.parametrize(("loop", "resumes_at"), [(True, NOW + 86_400), (False, NOW + 10)])
def test_after_a_day_a_loop_skips_to_the_present_and_a_recording_loses_nothing(tmp_path, loop, resumes_at):
    Deck(tmp_path, NOW, SIMULATOR | {"loop": loop}).run(10)
    resumed = Deck(tmp_path, NOW + 86_400, SIMULATOR | {"loop": loop}).run(2).skeletons()
    assert resumed[0].frames.until == pytest.approx(resumes_at, abs=1.5, rel=0)
    assert resumed[0].live == loop


def test_a_replay_waits_for_the_broker_and_drops_nothing(tmp_path):
    deck = Deck(tmp_path, NOW, buffer=200_000, speed=1000, clock="recording")
    deck.bus.set_reachable(False)
    assert not deck.run(1).skeletons()
    deck.bus.set_reachable(True)
    assert_same_rows(next(deck.run(0.05).frames().split(29.99, 0)), tracked())


def test_equal_fares_get_ids_of_their_own_that_a_second_playing_repeats(tmp_path):
    simulation().write(tmp_path)
    (tmp_path / "fares.csv").write_text("time,gate\n12,gate-1\n12,gate-1\n13,gate-1\n")
    source = {"kind": "recording", "path": "skeletons.csv", "fares": "fares.csv"}
    site_file = write_site(tmp_path, {"cam-1": source}, **FAST)
    first, second = (
        [message.id for message in play(site_file, again=True).fare_messages() if message.gate] for _ in "12"
    )
    assert first == second
    assert len(set(first)) == 3
