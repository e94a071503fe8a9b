"""The twelve activities, each a short script for an actor."""

from collections.abc import Callable

from quorad.wall.simulation.actor import Actor
from quorad.wall.simulation.skeleton import Pose

STANDING = Pose()
GUARD = Pose.even(5, arm=(20, 145), leg=(8, -8))
LEAD_PUNCH = GUARD._replace(lean=12, twist=30, lead_upper_arm=85, lead_forearm=90)
OTHER_PUNCH = GUARD._replace(lean=12, twist=-30, other_upper_arm=85, other_forearm=90)
OFF_THE_SEAT = Pose.even(40, arm=(25, 55), leg=(75, -20))
SEATED = Pose.even(0, arm=(10, 65), leg=(88, -5))
PRONE = Pose.even(88, arm=(-75, 90), leg=(-86, -92))
ON_ALL_FOURS = Pose.even(72, arm=(10, 10), leg=(0, -90))
CROUCHED = Pose.even(55, arm=(20, 35), leg=(85, -35))


def _punching(actor: Actor) -> None:
    actor.begin(GUARD)
    actor.wait(0.1, 0.8)
    for _ in range(actor.rng.integers(2, 5)):
        actor.reach(LEAD_PUNCH if actor.rng.random() < 0.6 else OTHER_PUNCH, 0.3)
        actor.move(GUARD, 0.42)
        actor.wait(0.05, 0.5)


def _kicking(actor: Actor) -> None:
    actor.wait(0.2, 1.0)
    for _ in range(actor.rng.integers(1, 3)):
        lift = actor.rng.uniform(55, 90)
        knee_up = Pose(-5, lead_thigh=lift, lead_shin=-25, other_upper_arm=25, other_forearm=70)
        actor.reach(knee_up, 0.45, overlap=0.45)
        actor.reach(knee_up._replace(lean=-12, lead_shin=lift - 8, lead_upper_arm=-20), 0.32)
        actor.reach(knee_up, 0.38, overlap=0.6)
        actor.move(STANDING, 0.55)
        actor.wait(0.1, 0.6)


def _grabbing(actor: Actor) -> None:
    low = actor.rng.uniform(0.2, 1)  # from a table top down to near the floor
    arm = 75 - 50 * low
    bent = Pose.even(75 * low, arm=(5, 20), leg=(45 * low, -20 * low))
    actor.wait(0.2, 1.0)
    actor.reach(bent._replace(twist=15, lead_upper_arm=arm, lead_forearm=arm + 10), 1.1)
    actor.wait(0.1, 0.5)
    actor.move(Pose(lead_forearm=90), 1.1)


def _sitting_down(actor: Actor) -> None:
    actor.wait(0.2, 1.8)
    _sit(actor)


def _standing_up(actor: Actor) -> None:
    actor.begin(SEATED)
    actor.wait(0.2, 1.8)
    _rise(actor)


def _rotating(actor: Actor) -> None:
    actor.wait(0.1, 0.7)
    degrees = actor.rng.uniform(180, 400)
    actor.turn(actor.rng.choice((-1, 1)) * degrees, 1.2 + degrees / 200)


def _walking(actor: Actor) -> None:
    actor.wait(0 if actor.now else -0.5, 0.6)
    actor.set_off()
    actor.wait(3.2, 4.0)
    actor.halt()


def _sitting_to_walking(actor: Actor) -> None:
    actor.begin(SEATED)
    actor.wait(0.1, 0.9)
    _rise(actor)
    actor.set_off()


def _walking_to_sitting(actor: Actor) -> None:
    _walk_in(actor, 0.9, 1.4)
    actor.halt()
    actor.wait(-0.4, -0.2)
    actor.turn(actor.rng.choice((-1, 1)) * actor.rng.uniform(90, 180), 1.1)
    actor.wait(-0.3, -0.1)
    _sit(actor)


def _falling_to_walking(actor: Actor) -> None:
    actor.begin(PRONE)
    actor.wait(0.0, 0.4)
    actor.move(ON_ALL_FOURS, 1.0, overlap=0.25)
    actor.move(CROUCHED, 0.9, overlap=0.25)
    actor.move(STANDING, 1.0, overlap=0.15)
    actor.set_off()


def _walking_to_falling(actor: Actor) -> None:
    _walk_in(actor, 1.2, 2.2)
    actor.halt()
    actor.wait(-0.7, -0.5)  # the body starts to topple before the feet stop
    actor.move(PRONE, 1.25, fall=True)


def _walk_in(actor: Actor, shortest: float, longest: float) -> None:
    lead = 0.0 if actor.now else 1.0  # a take finds the person already walking
    actor.now -= lead
    actor.set_off()
    actor.now += lead
    actor.wait(shortest, longest)


def _sit(actor: Actor) -> None:
    actor.move(OFF_THE_SEAT, 1.1, overlap=0.3)
    actor.move(SEATED, 0.9)


def _rise(actor: Actor) -> None:
    actor.move(OFF_THE_SEAT, 0.8, overlap=0.3)
    actor.move(STANDING, 1.0, overlap=0.2)


ON_THE_SPOT: dict[str, Callable[[Actor], None]] = {
    "punching": _punching,
    "kicking": _kicking,
    "grabbing": _grabbing,
    "sitting_down": _sitting_down,
    "standing_up": _standing_up,
    "rotating": _rotating,
}
ON_THE_MOVE: dict[str, Callable[[Actor], None]] = {
    "walking": _walking,
    "sitting_to_walking": _sitting_to_walking,
    "walking_to_sitting": _walking_to_sitting,
    "falling_to_walking": _falling_to_walking,
    "walking_to_falling": _walking_to_falling,
}
SCRIPTS = ON_THE_SPOT | ON_THE_MOVE
EMPTY = "empty"
ACTIVITIES = (EMPTY, *SCRIPTS)
