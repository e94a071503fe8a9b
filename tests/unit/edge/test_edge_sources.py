import time

import numpy as np
import pytest
from click.testing import CliRunner

from quorad.acquisition import Acquisition
from quorad.listening import Chunk
from quorad_edge.cli import command
from quorad_edge.sources.pace import Pace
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
    pipe = Pipe(*SIGNAL, (chunk for part in (chunks(12), slowly(1.5)) for chunk in part))
    assert pipe.fault()
    assert pipe.prepare().live
    assert not pipe.fault()
    times = [block.taken for block in pipe.chunks()]
    assert len(times) == 270 and times[239] - times[0] == pytest.approx(11.95)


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


@pytest.mark.parametrize(("ratio", "noticed"), [(1, 1), (1.001, 1), (0.92, 0.92), (2, 2), (900, 1)])
def test_the_real_rate_shows_through_a_backlog_bursts_and_a_stall(ratio, noticed):
    pace, rng, seen = Pace(str), np.random.default_rng(0), []
    for sent in np.arange(0, 40, 0.25):
        held_until = 2.5 if sent < 2.5 else 22 if 20 < sent < 22 else 0
        pace.note(max(sent + rng.exponential(0.005), held_until), sent * ratio)
        seen.append(pace.ratio)
    assert seen[-1] == pytest.approx(noticed, rel=0.03)
    assert noticed != 1 or set(seen) == {1}


@pytest.mark.parametrize(
    ("ratio", "fault", "warning"),
    [(1, "", ""), (0.9, "", "90%"), (0.7, "70%", ""), (2, "200%", "")],
)
def test_a_wrong_rate_is_a_warning_or_a_fault_but_never_both(ratio, fault, warning):
    pace = Pace("{:.0%}".format)
    for now in np.arange(0, 12, 0.25):
        pace.note(now, now * ratio)
    assert (pace.fault(), pace.warning()) == (fault, warning)


PIPE = ["--source", "-", "--rate", "2000", "--format", "cf32_le"]
USRP = ["--source", "usrp:addr=127.0.0.11", "--carrier", "5.8e9"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([*PIPE, "--lo-offset", "2e6"], "no use for --lo-offset"),
        ([*PIPE, "--variable", "x"], "no use for --variable"),
        ([*PIPE, "--carrier", "24e9"], "carrier of 24000 MHz"),
        ([*PIPE, "--capture-rate", "500"], "needs --captures"),
        ([*USRP, "--format", "cu8", "--speed", "2"], "no use for --format, --speed"),
        (["--source", "serial:loop://", "--swap-iq", "--rx-gain", "15"], "--swap-iq, --rx-gain"),
        ([*USRP, "--table", "rows", "--wait", "9"], "no use for --table, --wait"),
        (["--source", "serial:loop://", "--max-range", "3"], "no use for --max-range"),
        (["--source", "serial:loop://", "--carrier", "24e9"], "carrier of 24000 MHz"),
        (["--source", "TAKES", "--tx-gain", "0"], "no use for --tx-gain"),
        (["--source", "TAKE", "--carrier", "5.76e9"], "5750 MHz when it was recorded"),
    ],
)
def test_every_option_is_honoured_or_refused(room_model, room_dataset, arguments, cause):
    paths = {"TAKES": room_dataset, "TAKE": next(room_dataset.rglob("radar1.sigmf-meta"))}
    shared = ["--model", room_model, "--radar", "radar1", "--broker", "mqtt://127.0.0.1:1"]
    result = CliRunner().invoke(
        command, [str(paths.get(word, word)) for word in shared + arguments]
    )
    assert cause in str(result.exception)
