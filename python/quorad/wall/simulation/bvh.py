"""Reading a BVH motion-capture file as the skeleton's 13 points."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from quorad.core.native import Reals
from quorad.errors import InputError
from quorad.limits import MAX_PARSED_BYTES
from quorad.wall.simulation import skeleton
from quorad.wall.simulation.motion_capture import MotionCapture

# Converters put a T-pose first, and some clips jump just after it.
SKIPPED_SECONDS = 0.05
MIN_SECONDS = 0.5
FRAME_RATES = (10, 2000)
CHANNEL = re.compile("[xyz](position|rotation)")
# Shoulder, elbow, wrist, hip, knee and ankle, in MotionBuilder's names and in Daz's.
LIMB_NAMES = (
    ("Arm", "Shldr"),
    ("ForeArm", "ForeArm"),
    ("Hand", "Hand"),
    ("UpLeg", "Thigh"),
    ("Leg", "Shin"),
    ("Foot", "Foot"),
)


@dataclass
class _Joint:
    name: str
    parent: int | None
    offset: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    channels: list[str] = field(default_factory=list)


def read_bvh(path: Path) -> MotionCapture:
    if path.stat().st_size > MAX_PARSED_BYTES:
        raise InputError(f"{path}: larger than {MAX_PARSED_BYTES >> 20} MiB; cut it into clips")
    text = path.read_text("utf-8-sig", errors="replace")
    header = re.search(r"\bMOTION\s+Frames:\s*(\d+)\s+Frame\s+Time:\s*(\S+)", text, re.IGNORECASE)
    if header is None:
        raise InputError(f"{path}: not a BVH file: it has no MOTION with Frames and Frame Time")
    try:
        joints = _hierarchy(text[: header.start()])
        rate = _frame_rate(float(header[2]))
        width = sum(len(joint.channels) for joint in joints)
        motion = _motion(text[header.end() :], int(header[1]), width)
        if len(motion) < MIN_SECONDS * rate:
            raise ValueError(f"it lasts under {MIN_SECONDS} s")
        places = _places(joints, motion[max(round(SKIPPED_SECONDS * rate), 1) :])
        return MotionCapture(_body(places), rate)
    except ValueError as error:
        raise InputError(f"{path}: cannot use this BVH file: {error}") from None


def _hierarchy(text: str) -> list[_Joint]:
    joints: list[_Joint] = []
    nested: list[int] = []
    words = iter(re.findall(r"[{}]|[^\s{}]+", text.lower()))
    try:
        for word in words:
            if word in ("root", "joint", "end"):
                name = next(words).rpartition(":")[2]  # without a rig's prefix
                joints.append(_Joint(name, nested[-1] if nested else None))
            elif word == "{":
                nested.append(range(len(joints))[-1])
            elif word == "}":
                nested.pop()
            elif word == "offset":
                joints[nested[-1]].offset = [float(next(words)) for _ in range(3)]
            elif word == "channels":
                joints[nested[-1]].channels = [next(words) for _ in range(int(next(words)))]
    except (IndexError, StopIteration):
        raise ValueError("its HIERARCHY is incomplete, or its braces do not match") from None
    if nested or not joints:
        raise ValueError("its HIERARCHY is missing, or its braces do not match")
    for joint in joints:
        if not all(map(CHANNEL.fullmatch, joint.channels)):
            raise ValueError(f"joint {joint.name!r} has a channel that is no position or rotation")
    return joints


def _frame_rate(frame_time: float) -> float:
    slowest, fastest = FRAME_RATES
    if not 1 / fastest <= frame_time <= 1 / slowest:
        raise ValueError(f"Frame Time is {frame_time:g}, not {1 / fastest} to {1 / slowest} s")
    return 1 / frame_time


def _motion(text: str, frames: int, width: int) -> Reals:
    values = np.array(text.split(), float)
    if len(values) != frames * width:
        raise ValueError(
            f"{frames} frames of {width} channels need {frames * width} numbers, "
            f"and it has {len(values)}; export it again"
        )
    return values.reshape(frames, width)


def _places(joints: list[_Joint], motion: Reals) -> dict[str, Reals]:
    """Each joint's [frame, xyz], in the file's axes and units."""
    if not (np.isfinite(motion).all() and np.isfinite([joint.offset for joint in joints]).all()):
        raise ValueError("it holds a number that is not finite")
    columns = iter(motion.T)
    places: list[Reals] = []
    attitudes: list[Reals] = []
    for joint in joints:
        place = np.tile(joint.offset, (len(motion), 1))
        attitude = np.tile(np.eye(3), (len(motion), 1, 1))
        for channel in joint.channels:
            if channel.endswith("position"):
                place[:, "xyz".index(channel[0])] = next(columns)
            else:
                turn = Rotation.from_euler(channel[0], next(columns)[:, None], degrees=True)
                attitude = attitude @ turn.as_matrix()
        if joint.parent is not None:
            place = places[joint.parent] + np.einsum("fij,fj->fi", attitudes[joint.parent], place)
            attitude = attitudes[joint.parent] @ attitude
        places.append(place)
        attitudes.append(attitude)
    return {joint.name: place for joint, place in zip(joints, places, strict=True)}


def _body(places: dict[str, Reals]) -> Reals:
    def find(*names: str) -> Reals:
        for name in names:
            if name.lower() in places:
                return places[name.lower()]
        raise ValueError(f"it has no joint {' or '.join(dict.fromkeys(names))}; rename the joints")

    limbs = np.array(
        [
            [find(side + name, side[0].lower() + other) for name, other in LIMB_NAMES]
            for side in ("Left", "Right")
        ]
    )
    shoulders, hip = limbs[:, 0].mean(axis=0), limbs[:, 3].mean(axis=0)
    torso = hip + (shoulders - hip) * skeleton.HIP_TO_TORSO / skeleton.HIP_TO_SHOULDERS
    points = np.array([torso, find("Head"), hip, *np.concatenate(np.delete(limbs, 3, axis=1))])
    # Files name no unit, and their rest pose need not be upright, so the legs give the scale.
    leg_bone = np.linalg.norm(np.diff(limbs[:, 3:], axis=1), axis=-1).mean()
    if leg_bone == 0:
        raise ValueError("its legs have no length")
    body: Reals = points.swapaxes(1, 2)[:, (2, 0, 1)] * skeleton.LEG_BONE / leg_bone  # y was up
    body[:, 2] += skeleton.CLEARANCE - np.median(body[:, 2].min(axis=0))
    return body
