"""A model whose ballots are plain labels and whose fusion is a show of hands."""

import struct
from collections import Counter
from types import SimpleNamespace

from quorad.model import Verdict

LABELS = ["push", "wave", "walk", "unknown"]


class ToyRadar:
    def __init__(self, bits):
        self.bits = bits

    def pack(self, tag, stamp, vote):
        return struct.pack(">BHB", tag, stamp, LABELS.index(vote))

    def unpack(self, payload):
        if len(payload) != 4 or payload[3] >= len(LABELS):
            raise ValueError("malformed")
        tag, stamp, index = struct.unpack(">BHB", payload)
        return tag, stamp, LABELS[index]


class ToyModel:
    id = "0123abcd"
    tag = 1
    strategy = "votes"
    tolerance = 0.5
    longest = 2.0
    spots = False
    stride = 0

    def __init__(self, voters="abc"):
        self.voters = list(voters)
        self.radars = {name: ToyRadar(8) for name in voters} | {"mute": ToyRadar(0)}
        self.training = {"usual": {name: {"echo": 30, "disagreed": 0.1} for name in voters}}

    def favourite(self, radar, ballot):
        return ballot

    def radar(self, name):
        return self.radars[name]

    def fuse_unpacked(self, ballots):
        label, hands = Counter(ballots.values()).most_common(1)[0]
        return Verdict(label, hands / len(ballots))


def motion(middle, emitted, vote, continues=False):
    return SimpleNamespace(middle=middle, emitted=emitted, vote=vote, continues=continues)
