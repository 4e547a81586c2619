"""What innocent people do at a gate, including the things that look a little like fraud."""

from gatewatch_training.simulator.choreography import FINISH, Script


def walk(script: Script) -> None:
    if script.chance(0.3):  # Reading a phone, or carrying something in both arms.
        script.walking = script.walking.but(right_elbow=110, left_elbow=script.between(10, 100), nod=35)
    reaching = script.walking.but(right_arm=35, right_wing=20, right_elbow=35)
    script.go(-1.3).go(-0.6, script.pace * script.between(0.6, 1), reaching).tap().go(0.2).go(FINISH)


def run(script: Script) -> None:
    script.pace = script.between(2.2, 4.8)
    script.go(-0.9).tap().go(FINISH)


def stop_to_tap(script: Script) -> None:
    reaching = script.loosely(script.walking.but(lean=script.between(5, 30), right_grip=1), 4)
    script.handhold = -0.3
    script.go(-1.3).go(script.between(-0.75, -0.35), 0).shift(0.4, reaching).tap()
    script.shift(script.between(0.1, 1.2)).go(0.4).go(FINISH)


def queue(script: Script) -> None:
    script.pace = script.between(0.35, 0.8)
    script.go(-1.5, 0).shift(script.between(0.2, 1)).go(-1.1).go(-0.6, 0).shift(script.between(0.2, 1)).tap()
    script.go(-0.1).go(0.6).go(FINISH, 1.0)


def stoop_for_bag(script: Script) -> None:
    """Bends to the floor just before or just after the barrier, and goes through it upright."""
    squat = script.between(0, 1)
    down = script.walking.but(
        lean=90 - 45 * squat, thigh=20 + 85 * squat, knee=25 + 110 * squat, arm=15, gait=0
    )
    place = script.between(-1.0, -0.45) if (before := script.chance(0.6)) else script.between(0.4, 0.9)
    script.go(-1.4)
    if not before:
        script.go(-0.6).tap().go(0.1)
    script.go(place, 0).shift(script.between(0.4, 0.8), script.loosely(down)).shift(script.between(0.1, 0.6))
    script.shift(script.between(0.4, 0.8), script.walking, by=0.1)
    if before:
        script.tap()
    script.go(place + 0.6).go(FINISH)


def pull_luggage(script: Script) -> None:
    script.walking = script.walking.but(
        lean=script.between(5, 25), right_arm=-35, right_elbow=5, tilt=script.between(0, 12), twist=-15
    )
    script.go(-0.6, script.pace * 0.6).tap().go(0.3, script.pace * 0.7).go(FINISH)


def push_pram(script: Script) -> None:
    script.walking = script.walking.but(lean=script.between(10, 35), arm=35, elbow=35)
    script.go(-0.9, 0.4).tap().go(0).go(FINISH)


def hobble(script: Script) -> None:
    """A bent back, bent knees or a stiff leg."""
    script.pace, sag = script.between(0.3, 0.9), script.between(0, 22)
    bent = script.walking.but(
        lean=script.between(5, 50), thigh=sag, knee=2 * sag, gait=script.between(0.6, 1.5)
    )
    script.walking = script.loosely(bent.but(tilt=script.between(-10, 10)), 4)
    script.go(-0.6).tap().go(FINISH)


def sidle(script: Script) -> None:
    """Turns sideways to fit, perhaps with a bag held high or the hands on the cabinets."""
    pose = script.walking.but(turn=script.between(30, 90), gait=0.6)
    if script.chance(0.4):
        pose = pose.but(arm=script.between(60, 160), elbow=40)
    elif script.chance(0.5):
        pose = script.walking.but(grip=1, lean=script.between(0, 25))
    script.go(-1.1).tap().go(-0.4, script.pace * 0.6, pose).go(0.3, script.pace * 0.6, pose).go(1).go(FINISH)


def skip(script: Script) -> None:
    """A hop or a high step, over a dropped bag or for joy, far too low to clear a barrier."""
    at, speed = script.between(-0.7, 0.6), script.between(1.0, 2.2)
    step = script.walking.but(left_thigh=script.between(35, 85), left_knee=script.between(50, 100), gait=0)
    top = script.loosely(step.but(height=script.build.leg + script.between(-0.05, 0.14), right_knee=20), 5)
    script.go(-1.3).tap().go(at - 0.4, speed).go(at, speed, top).go(at + 0.4, speed).go(FINISH)


def wheelchair(script: Script) -> None:
    seated = script.walking.but(thigh=script.between(75, 100), knee=script.between(60, 105), gait=0)
    script.walking = seated.but(height=script.between(0.5, 0.68), lean=script.between(-15, 15), wing=20)
    script.pace, push = script.between(0.5, 1.4), script.between(0, 1)
    for index in range(-5, 5):
        arms = script.walking.but(arm=-40, elbow=70)
        if index % 2:
            arms = script.walking.but(arm=-40 + 55 * push, elbow=70 - 50 * push, lean=25 * push)
        script.go(0.4 * index + 0.2, None, arms)
        if index == -2:
            script.tap()


def crutches(script: Script) -> None:
    """Both legs swing through together, just off the floor."""
    script.pace = script.between(0.5, 1.1)
    planted = script.walking.but(lean=20, thigh=-15, knee=20, arm=20, elbow=10, wing=15, gait=0)
    swung = planted.but(lean=0, thigh=30, knee=script.between(20, 70), arm=-15, height=script.build.leg)
    step = script.between(0.35, 0.45)
    for index in range(-4, 5):
        script.go(step * index + 0.1, None, swung if index % 2 else planted)
        if index == -2:
            script.tap()


def turn_back(script: Script) -> None:
    script.go(-1.2).go(script.between(-0.7, 0.05), 0).shift(script.between(0.3, 1.5))
    away = script.walking.but(turn=180)
    script.shift(0.8, away, by=-0.1).go(-1.2, None, away).go(-2.3, None, away)


def hover(script: Script) -> None:
    """Sways on the line, as when holding the gate for someone, and leaves the way they came."""
    script.go(-0.8).go(-0.08, 0)
    for side in (1, -1, 1, -1):
        script.shift(script.between(0.5, 1), by=0.17 * side)
    away = script.walking.but(turn=180)
    script.shift(0.8, away, by=-0.2).go(-2.3, None, away)


def fall_nearby(script: Script) -> None:
    """Goes down short of the barrier, gets up and leaves."""
    down = script.loosely(script.walking.but(lean=85, thigh=-10, knee=80, arm=30, gait=0))
    script.go(-1.3).go(script.between(-1.0, -0.7), 0, down).shift(script.between(0.5, 2))
    away = script.walking.but(turn=180)
    script.shift(1.2, away, by=-0.1).go(-2.3, None, away)
