"""Ways under a barrier."""

from gatewatch_training.simulator.body import Pose
from gatewatch_training.simulator.choreography import FINISH, Script


def _stay_low(script: Script, pose: Pose, speed: float, down: float, up: float) -> None:
    """Get into `pose` by `down` and out of it after `up`, squatting on the way."""
    squat = script.walking.but(lean=60, thigh=75, knee=100, arm=25, gait=0.3)
    script.go(max(down - 0.9, -2.2)).go(down - 0.3, (speed + script.pace) / 2, script.loosely(squat))
    script.go(down, speed, script.loosely(pose, 5)).go(up, speed, script.loosely(pose, 5))
    script.go(up + 0.3, speed, script.loosely(squat)).go(up + 0.75).go(max(FINISH, up + 0.9))


def duck(script: Script) -> None:
    """Stays on the feet, folded at the hips and knees. The head goes under first and comes up first."""
    squat, speed = script.between(0.35, 1), script.between(0.5, 2.6)
    low = Pose(lean=script.between(105, 120) - 55 * squat, nod=script.between(-30, 30), gait=0.45).but(
        thigh=35 + 70 * squat,
        knee=50 + 95 * squat,
        spread=script.between(0, 30),
        arm=script.between(-50, 50),
        elbow=script.between(10, 100),
        tilt=script.between(-15, 15),
        turn=script.between(0, 80) if script.chance(0.35) else 0,
    )
    script.pace = max(script.pace, speed)
    _stay_low(script, low, speed, script.between(-0.8, -0.4), script.between(-0.05, 0.4))


def crawl(script: Script) -> None:
    """On hands and knees, on hands and feet, or on the belly."""
    low = Pose(lean=script.between(72, 92), nod=-25, gait=0.8).but(thigh=10, knee=100, arm=12)
    if script.chance(0.25):
        low = low.but(lean=script.between(95, 115), thigh=50, knee=95, arm=20)
    elif script.chance(0.3):
        low = low.but(lean=78, thigh=-65, knee=25, spread=25, arm=45, elbow=55, wing=25)
    _stay_low(script, low, script.between(0.3, 1.1), script.between(-1.2, -0.6), script.between(0.2, 1.0))


def slide(script: Script) -> None:
    """Feet first, leaning back, on a hand or hanging from the barrier."""
    speed = script.between(0.6, 3)
    low = Pose(lean=script.between(-75, -40), nod=30, gait=0.2).but(
        left_thigh=85, left_knee=script.between(0, 70), right_thigh=105, right_knee=120, arm=-35
    )
    script.pace = max(script.pace, speed)
    _stay_low(script, low, speed, script.between(-0.6, -0.25), script.between(0.4, 0.8))


def crab(script: Script) -> None:
    """Face up, on hands and feet."""
    low = Pose(lean=script.between(-70, -50), nod=40, gait=0.5).but(thigh=115, knee=125, arm=-15)
    _stay_low(script, low, script.between(0.3, 0.8), script.between(-0.9, -0.5), script.between(0.5, 0.9))


def roll(script: Script) -> None:
    """Head over heels, or sideways like a log."""
    speed, start = script.between(0.8, 2.2), script.between(-0.8, -0.45)
    squat = script.walking.but(lean=60, thigh=105, knee=135, arm=40, gait=0)
    if script.chance(0.6):
        ball = script.loosely(squat.but(lean=40, nod=45, thigh=script.between(70, 115), elbow=70))
        turning = [ball.but(spin=angle) for angle in (60, 140, 220, 300)]
        after = {"spin": 360.0}
    else:
        log = script.loosely(Pose(spin=88, turn=80).but(thigh=30, knee=60, arm=20, elbow=120))
        turning = [log.but(twist=angle) for angle in (0, 120, 240, 360)]
        after = {"twist": 360.0}
    script.go(start - 0.9).go(start - 0.25, speed, squat)
    for index, pose in enumerate(turning):
        script.go(start + 0.38 * index, speed, pose)
    script.go(start + 1.45, speed / 2, squat.but(**after))
    script.go(start + 2.0, None, script.walking.but(**after)).go(
        FINISH + 0.1, None, script.walking.but(**after)
    )
