"""`quorad.spectrogram` against the faster of planned pyFFTW and scipy.fft."""

import functools
from collections.abc import Iterator

import quorad
from bench import stft
from bench.measure import Row, check, race, sweep


def _row(case: stft.Case) -> Row:
    peer = stft.Peer(case)
    ours = functools.partial(quorad.spectrogram, case.iq, case.window, case.hop)
    for call in (ours, peer.fftw, peer.scipy):
        check(call(), case.oracle())
    return Row(case.name, *race(ours, peer.fftw, peer.scipy))


def rows() -> Iterator[Row]:
    yield from sweep("spectrogram", [_row(case) for case in stft.cases()], mean=2, worst=None)
