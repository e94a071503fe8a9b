import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracles
from quorad.core.detector import Detector
from quorad.core.settings import Detection, Framing
from quorad.errors import InputError

FRAMING = Framing(window=64, hop=16, first_bin=-24, bins=49, detrend=True)
DETECTION = Detection(threshold=15, memory=10, split=0.3, margin=0.2, shortest=0.3, longest=1.5)
BURSTS = [(4, 5), (12, 12.6)]


def detect(chunks, rate=1000):
    detector = Detector(FRAMING, DETECTION, 1000, rate)
    return [event for chunk in chunks for event in detector.feed(chunk)] + detector.flush()


def assert_spans(events, expected):
    np.testing.assert_allclose([(e.start, e.stop) for e in events], expected, atol=0.15)


@pytest.mark.parametrize("rate", [700, 1000, 44100])
@pytest.mark.parametrize("gain", [1, 1e-5j, -1e4])
def test_finds_motions_at_any_rate_gain_and_phase(rate, gain):
    assert_spans(detect([gain * oracles.stream(rate, 15, BURSTS)], rate), BURSTS)


def test_rest_and_silence_hold_no_motion():
    assert detect([oracles.stream(1000, 120, [])]) == []
    assert detect([np.zeros(10_000)]) == []
    assert detect([[]]) == []


def test_a_long_motion_comes_in_overlapping_windows():
    first, *others = events = detect([oracles.stream(1000, 20, [(12, 15.2)])])
    assert not first.continues and len(others) >= 2 and all(e.continues for e in others)
    assert_spans(events[:3], [(12, 13.5), (12.75, 14.25), (13.5, 15)])


def test_the_end_of_the_input_ends_a_motion():
    assert_spans(detect([oracles.stream(1000, 5, [(4, 5)])]), [(4, 5)])


def test_a_motion_just_after_a_gap_is_known_at_once():
    detector, iq = Detector(FRAMING, DETECTION, 1000, 1000), oracles.stream(1000, 15, BURSTS)
    detector.feed(iq[:8000])
    detector.skip(3700)
    assert_spans(detector.feed(iq[11_700:13_200]), BURSTS[1:])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.sampled_from([700, 1000, 2500, 8000]),
    st.lists(st.integers(0, 5000), min_size=1, max_size=6).filter(lambda sizes: sum(sizes) > 50),
    st.booleans(),
)
def test_chunks_never_change_the_motions(rate, sizes, gap):
    def exactly(events):
        return [dataclasses.replace(event, iq=event.iq.tobytes()) for event in events]

    iq = oracles.stream(rate, 20, [(4, 5), (13, 16)])
    if gap:
        iq[7 * rate : 7 * rate + 9] = np.nan
    whole = exactly(detect([iq], rate))
    assert len(whole) >= 3
    assert exactly(detect(oracles.chunks(iq, sizes), rate)) == whole


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_bad_samples_drop_their_motion_and_keep_later_times(bad):
    iq = oracles.stream(1000, 15, BURSTS)
    iq[4800:5200] = bad
    assert_spans(detect([iq]), BURSTS[1:])


def test_bad_samples_keep_a_motion_that_ended_while_the_floor_was_being_learned():
    iq = oracles.stream(1000, 5, [(0.5, 1.0)])
    iq[1500] = np.nan
    assert_spans(detect([iq]), [(0.5, 1.0)])


def test_motions_are_found_in_ready_made_frames():
    frames = np.random.default_rng(0).rayleigh(1, (450, 2, 20))
    for start, stop in BURSTS:
        frames[round(30 * start) : round(30 * stop), 1, 3:6] += 30
    frames[250] = -1
    detector = Detector(Framing(0, 0, 0, 40), DETECTION, 30, 30)
    events = [event for part in np.array_split(frames, 60) for event in detector.feed(part)]
    assert_spans(events, BURSTS)
    assert events[0].iq.shape[1] == 40 and events[0].iq[len(events[0].iq) // 2, 24] > 30
    with pytest.raises(InputError, match="40 values"):
        detector.feed(frames[:, 0])
