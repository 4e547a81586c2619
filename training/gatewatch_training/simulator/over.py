"""Ways over a barrier."""

from gatewatch_training.simulator.body import Pose
from gatewatch_training.simulator.choreography import FINISH, Script


def _leap(script: Script, speed: float, top: Pose, rising: Pose, falling: Pose) -> None:
    """Run up, push off, fly through three poses on a parabola, land and carry on."""
    leg, apex = script.build.leg, script.between(-0.2, 0.2)
    airtime = max(((max(top.height - leg, 0) + 0.1) / 4.9) ** 0.5, script.between(0.22, 0.4))
    half = min(speed * airtime, 1.0)
    shoulder = top.height - 0.25 * (top.height - 0.9 * leg)
    bend = script.between(15, 55)
    crouch = script.walking.but(lean=script.between(10, 45), thigh=bend, knee=1.7 * bend, gait=0.3)
    script.pace = max(script.pace, speed * script.between(0.8, 1.3))
    script.handhold = apex + script.between(-0.1, 0.25)
    script.go(apex - half - 0.6)
    script.go(apex - half - 0.1, speed, script.loosely(crouch.but(height=0.7 * leg)))
    script.go(apex - half / 2, speed, script.loosely(rising.but(height=shoulder), 10))
    script.go(apex, speed, script.loosely(top, 10))
    script.go(apex + half / 2, speed, script.loosely(falling.but(height=shoulder), 10))
    script.go(apex + half + 0.1, speed * 0.8, script.loosely(crouch.but(height=0.7 * leg)))
    script.go(apex + half + 0.6).go(max(FINISH, apex + half + 0.8))


def _clearing(script: Script, low: float, high: float) -> float:
    return max(script.barrier + script.between(low, high), script.build.leg + low / 2)


def hurdle(script: Script) -> None:
    """A running leap, one leg leading."""
    flat = script.between(0, 1)
    top = Pose(lean=script.between(0, 45), height=_clearing(script, 0.2, 0.6)).but(
        left_thigh=script.between(60, 105),
        left_knee=script.between(5, 110),
        right_thigh=script.between(-55, 30),
        right_knee=script.between(50, 130),
        right_spread=65 * flat,
        right_arm=script.between(20, 120),
        left_arm=script.between(-60, 30),
        wing=script.between(10, 70),
        elbow=script.between(10, 90),
    )
    rising = top.but(left_knee=90, right_thigh=-25, right_knee=25, right_spread=10)
    falling = top.but(left_thigh=40, left_knee=15, right_thigh=70 * flat - 10, right_knee=110)
    _leap(script, script.between(1.6, 4.5), top, rising, falling)


def tuck_jump(script: Script) -> None:
    """Both feet together, knees up or heels back, with no hands."""
    top = Pose(lean=script.between(0, 55), height=_clearing(script, 0.25, 0.65)).but(
        thigh=script.between(20, 125), knee=script.between(95, 145), arm=script.between(-20, 130), wing=30
    )
    _leap(script, script.between(1.2, 3.2), top, top.but(thigh=30, knee=55), top.but(thigh=55, knee=50))


def _side_vault(script: Script, hands: Pose) -> None:
    """The legs swing up to one side while the trunk leans over the supporting hand."""
    top = hands.but(
        bank=script.between(35, 85),
        lean=script.between(0, 55),
        turn=script.between(-70, 25),
        left_thigh=script.between(20, 100),
        right_thigh=script.between(20, 100),
        left_knee=script.between(5, 100),
        right_knee=script.between(20, 120),
        left_spread=script.between(0, 35),
        left_wing=script.between(20, 90),
        x=script.between(-0.2, 0.05),
        height=_clearing(script, 0.1, 0.45),
    )
    rising = top.but(bank=top.bank * 0.55, lean=45, right_thigh=0, left_thigh=35, turn=top.turn / 2)
    falling = top.but(bank=top.bank * 0.45, lean=5, thigh=45, knee=35, left_grip=0, turn=top.turn / 2)
    _leap(script, script.between(0.9, 3.2), top, rising, falling)


def vault_one_hand(script: Script) -> None:
    _side_vault(script, Pose(right_grip=1))


def vault_two_hands(script: Script) -> None:
    if script.chance(0.5):
        return _side_vault(script, Pose().but(grip=1))
    # Head first, hips high, then the knees come through between the arms.
    top = Pose(lean=script.between(50, 100), height=_clearing(script, 0.25, 0.6)).but(
        thigh=script.between(70, 130), knee=script.between(110, 145), spread=script.between(0, 45), grip=1
    )
    rising = top.but(thigh=script.between(-60, 30), knee=script.between(20, 90))
    falling = top.but(lean=25, thigh=70, knee=70, grip=0.2)
    return _leap(script, script.between(1.2, 3.2), top, rising, falling)


def swing_through(script: Script) -> None:
    """Hangs on straight arms between the cabinets and swings both legs over."""
    top = Pose(lean=script.between(-25, 25), height=_clearing(script, 0.08, 0.35)).but(
        thigh=script.between(85, 130), knee=script.between(10, 120), grip=1
    )
    rising = top.but(lean=30, thigh=80, knee=130)
    _leap(script, script.between(0.7, 1.8), top, rising, top.but(lean=-15, thigh=55, knee=25))


def climb(script: Script) -> None:
    """One leg at a time, sitting astride the barrier on the way."""
    slow, turn = script.between(0.35, 0.9), script.between(-80, 0)
    hold = Pose(lean=script.between(10, 50), turn=turn).but(grip=script.between(0.6, 1))
    seat = max(script.barrier + script.between(0.03, 0.2), script.build.leg)
    first = hold.but(left_thigh=105, left_knee=script.between(30, 110), left_spread=30, tilt=15)
    astride = hold.but(left_thigh=75, left_knee=50, right_thigh=-25, right_knee=65, spread=40, height=seat)
    second = hold.but(
        lean=50, left_thigh=15, right_thigh=script.between(-70, 80), right_knee=100, height=seat
    )
    script.go(-1.1).go(-0.42, 0).shift(slow, script.loosely(first.but(height=seat - 0.08)), by=0.17)
    script.shift(slow, script.loosely(astride), by=0.22)
    script.shift(slow, script.loosely(second.but(right_spread=60, tilt=-15)), by=0.26)
    script.shift(slow, script.walking.but(gait=0.4), by=0.3).go(1).go(FINISH)


def step_on_top(script: Script) -> None:
    """Gets a foot up on the barrier, crouches or stands on it, and drops down."""
    slow, bend = script.between(0.25, 0.7), script.between(0.3, 1)
    mount = Pose(lean=40, left_thigh=115, left_knee=120, height=script.build.leg + 0.05).but(grip=1)
    perch = Pose(lean=55 * bend, height=script.barrier + script.build.leg * (1 - 0.65 * bend))
    perch = perch.but(thigh=110 * bend, knee=140 * bend, grip=bend)
    landing = script.walking.but(lean=30, thigh=45, knee=75, gait=0, height=0.7 * script.build.leg)
    script.go(-1.1).go(-0.55, 0.4).shift(slow, script.loosely(mount), by=0.15)
    script.shift(slow, script.loosely(perch), by=0.35).shift(slow / 2, by=0.15)
    script.shift(0.45, script.loosely(landing), by=0.55).go(1.2).go(FINISH)


def scissors(script: Script) -> None:
    """Upright and side on, kicking one straight leg over and then the other."""
    top = Pose(lean=script.between(-10, 25), turn=script.between(20, 70), height=_clearing(script, 0.12, 0.4))
    top = top.but(thigh=85, knee=15, wing=45)
    _leap(script, script.between(1.2, 2.6), top, top.but(right_thigh=5), top.but(left_thigh=15))


def dive(script: Script) -> None:
    top = Pose(spin=script.between(65, 105), height=_clearing(script, 0.15, 0.45)).but(
        arm=script.between(90, 160), thigh=script.between(0, 50), knee=script.between(10, 80)
    )
    _leap(script, script.between(2.2, 3.8), top, top.but(spin=45), top.but(spin=60, thigh=110, knee=120))
