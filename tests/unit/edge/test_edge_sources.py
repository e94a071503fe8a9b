import time

import numpy as np

from quorad.acquisition import Acquisition
from quorad.listening import Chunk
from quorad_edge.sources.pipe import Pipe
from quorad_edge.sources.stream import Playback

SIGNAL = "test", Acquisition(1000.0)


def chunks(seconds, each=0.05):
    return [np.zeros(round(each * 1000), np.complex64)] * round(seconds / each)


def slowly(seconds):
    for chunk in chunks(seconds):
        time.sleep(0.05)
        yield chunk


def test_a_pipe_that_rushes_is_a_replay():
    pipe = Pipe(*SIGNAL, iter(chunks(60)))
    assert not pipe.prepare().live
    blocks = list(pipe.chunks())
    assert sum(len(block.samples) for block in blocks) == 60_000
    assert all(block.taken is None for block in blocks)


def test_a_pipe_in_real_time_is_live_despite_a_backlog():
    pipe = Pipe(*SIGNAL, (chunk for part in (chunks(0.3), slowly(1.5)) for chunk in part))
    assert pipe.fault()
    assert pipe.prepare().live
    assert not pipe.fault()
    assert [block.taken is not None for block in pipe.chunks()] == [True] * 36


def test_a_live_pipe_that_later_rushes_becomes_a_replay():
    pipe = Pipe(*SIGNAL, (chunk for part in (slowly(0.8), chunks(600)) for chunk in part))
    assert pipe.prepare().live
    assert list(pipe.chunks())[-1].taken is None


def test_pacing_keeps_every_sample_and_gap_and_is_never_early():
    samples = np.arange(1000).astype(np.complex64)
    playback = Playback(*SIGNAL, [Chunk(samples[:300]), Chunk(samples[300:], gap=0)], speed=4)
    began = time.monotonic()
    blocks = list(playback.chunks())
    assert time.monotonic() - began >= 0.249
    assert np.array_equal(np.concatenate([block.samples for block in blocks]), samples)
    assert [block.samples[0] for block in blocks if block.gap is not None] == [300]
