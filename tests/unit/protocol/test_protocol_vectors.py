"""The test vectors in docs/protocol.md, against the code."""

import re

import numpy as np
import pytest

from places import ROOT
from quorad import Codebook
from quorad.core.block import Block, Header, Vote
from quorad.core.settings import NO_KERNELS, Detection, FeatureKind, Framing, Recipe, Voting
from quorad.listening.stamps import motion_stamp

DOC = (ROOT / "docs" / "protocol.md").read_text()
VECTORS = re.findall(
    r"^\| (\d+) \| (\d+) \| (\d+) \| ([\d. ]+|not known) "
    r"\| ([\d ]*) \| (\d+) \| ([\d.]+)(, goes on)? "
    r"\| `([0-9a-f ]+)` \|$",
    DOC,
    re.M,
)


def block_of(classes, bits):
    voting = Voting(classes, classes, bits, True, 1)
    header = Header(
        0, Framing(0, 0, 0, 1), Detection(), Recipe(FeatureKind.MAP, 1, 0, 1, 1), voting
    )
    return Block.build(header, NO_KERNELS, [np.ones((classes - 1) * (3 + classes) + classes)])


@pytest.mark.parametrize("row", range(6))
def test_a_documented_vote(row):
    classes, bits, k, given, pulses, index, middle, goes_on, message = VECTORS[row]
    book, block = Codebook(int(classes), int(bits), spare=1), block_of(int(classes), int(bits))
    known = given != "not known"
    assert book.k == int(k)
    assert int(index) == (book.encode(list(map(float, given.split()))) if known else book.size)
    vote, stamp = Vote(block.header.voting), motion_stamp(float(middle), bool(goes_on))
    vote.struct.index = int(index)
    assert block.pack(0xA7, stamp, vote, False).hex(" ") == message
    ballot = block.unpack(bytes.fromhex(message), False)[2]
    assert ([round(p * book.k) for p in ballot] if known else []) == list(map(int, pulses.split()))
