"""The whole chain on streams that a fold's model never saw: the long recordings that its left-out
takes lie in, and for other takes a stream that joins them with pauses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import signal

from quorad.core.native import IQ, Floats, Signal
from quorad.core.settings import FOLLOW_CARRIER, Framing
from quorad.datasets import Dataset, Map, Samples, Session, Take
from quorad.evaluation.scores import heard_seconds
from quorad.evaluation.trial import Trial
from quorad.listening import decide_recordings
from quorad.listening.gathering import decide_recorded
from quorad.matching import Matcher, StreamScore, score_stream
from quorad.model import Model, RadarModel
from quorad.training.corpus import FrontEnd
from quorad.training.folds import NEVER_LEFT_OUT, fold_of_background
from quorad.training.rest import Rest, floor_of, noise_in

_MOST_TAKES, _MOST_SAMPLES = 150, 1 << 24  # in one fold's stream
_PAUSES = (1.5, 3.0)  # seconds
_LEAKAGE = 30  # times the strongest echo: enough for the cleaner to follow it


def rehearse(dataset: Dataset, trials: Sequence[Trial]) -> list[StreamScore]:
    """Scores each fold's model on streams. Maps of unknown length make none, and get no score."""
    if not (trials and trials[0].model.longest):
        return []
    folds = {take: number for number, trial in enumerate(trials) for take in trial.takes}
    numbers = np.array([folds.get(take, NEVER_LEFT_OUT) for take in dataset.takes])
    backgrounds = fold_of_background(dataset, numbers)
    in_sessions = {take for session in dataset.sessions for take in session.takes}
    scores = []
    for number, trial in enumerate(trials):
        loose = [take for take in trial.takes if take not in in_sessions]
        rate = max(
            radar.block.header.rate or radar.acquisition.rate * radar.acquisition.floats / 2
            for radar in trial.model.radars.values()
        )
        fitting = _MOST_SAMPLES / rate / (1.5 * trial.model.longest + _PAUSES[1])
        count = int(np.clip(fitting, 1, _MOST_TAKES))
        kept = np.random.default_rng(number).permutation(len(loose))[:count]
        left_out = set(trial.takes)
        score = _on_joined_takes(trial.model, [loose[index] for index in kept])
        for session in dataset.sessions:
            # Each recording's background counts in one fold.
            owner = folds.get(session.takes[0]) if session.takes else backgrounds[session]
            score += _on_a_session(trial.model, session, left_out, owner == number)
        scores.append(score)
    return scores


def _on_a_session(model: Model, session: Session, left_out: set[Take], owns: bool) -> StreamScore:
    """Scores the left-out takes of one long recording, and its background if `owns`."""
    own = [index for index, take in enumerate(session.takes) if take in left_out]
    if not (own or owns) or not (seconds := heard_seconds(model, session)):
        return StreamScore()
    matcher, wanted = Matcher(session.motions), {*own, None} if owns else set(own)
    decisions = decide_recordings(model, session.recordings)
    kept = [
        decision for decision in decisions if matcher.add(decision.label, decision.time) in wanted
    ]
    score = score_stream([session.motions[index] for index in own], kept, seconds)
    return score if owns else replace(score, seconds=0, background_seconds=0, exposed_seconds=0)


def _on_joined_takes(model: Model, takes: Sequence[Take]) -> StreamScore:
    """Scores the model on a stream that joins the takes with pauses."""
    if not takes:
        return StreamScore()
    rng, script, now = np.random.default_rng(0), [], 2 * model.longest + _PAUSES[1]
    for take in takes:
        seconds = max(clip.seconds for clip in take.clips.values())
        script.append((take.label, now, now + seconds))
        now += seconds + rng.uniform(*_PAUSES) + model.longest / 2
    motions = {}
    for radar in map(model.radar, model.voters):
        placed = [
            (start, take.clips[radar.name])
            for take, (_, start, _) in zip(takes, script, strict=True)
            if radar.name in take.clips
        ]
        stream: Signal
        if maps := [(start, clip) for start, clip in placed if isinstance(clip, Map)]:
            stream = Rest([clip for _, clip in maps]).join(maps, now)
        elif signals := [(at, radar.samples_of(c)) for at, c in placed if isinstance(c, Samples)]:
            stream = _join_samples(radar, signals, now, rng)
        else:
            continue
        listener = radar.listen(radar.block.header.rate or radar.acquisition.rate)
        motions[radar.name] = listener.feed(stream) + listener.flush()
    return score_stream(script, decide_recorded(model, motions), now)


def _join_samples(
    radar: RadarModel, placed: Sequence[tuple[float, IQ]], seconds: float, rng: np.random.Generator
) -> IQ:
    """Each take at its time, faded into noise of the spectrum that the takes have at rest."""
    header = radar.block.header
    window = header.framing.window
    front = FrontEnd(header.rate, Framing(window, window // 4, -(window // 2), window, True), False)
    maps = [front.spectrogram(iq) for _, iq in placed]
    floor = floor_of(maps)
    noises = [noise_in(frames, floor) for frames in maps]
    fade = window / 2
    if header.recipe.isolate:
        floor = np.maximum(np.minimum(floor, 1), floor / 2)  # noise in place of hum is broader
    else:  # a slice of walking hides the floor in every take
        fade = window / 8
        floor = np.minimum(floor, np.quantile(floor, 0.25))
    stream = _noise(front, floor, round(seconds * header.rate), radar.acquisition.complex, rng)
    for (start, iq), noise in zip(placed, noises, strict=True):
        times = np.arange(len(iq))
        # Leakage and the body's own echo must meet the pause on both sides without a step.
        ends = window // 4, len(iq) - 1 - window // 4
        slow = [iq[end - window // 4 : end + window // 4 + 1].mean() for end in ends]
        echo = (iq - slow[0] - (slow[1] - slow[0]) * (times - ends[0]) / np.ptp(ends)) / noise
        share = np.sin(np.pi / 2 * np.minimum(np.minimum(times, times[::-1]) / fade, 1)) ** 2
        slot = stream[round(start * header.rate) :][: len(iq)]
        slot[:] = share * echo + np.sqrt(1 - np.square(share)) * slot
    if header.refinements.cleaning & FOLLOW_CARRIER:
        stream += _LEAKAGE * np.abs(stream).max()
    return stream


def _noise(
    front: FrontEnd, floor: Floats, count: int, is_complex: bool, rng: np.random.Generator
) -> IQ:
    white = rng.standard_normal(2 * count, np.float32).view(np.complex64)
    white = white if is_complex else white.real.astype(np.complex64)
    unit = np.median(front.spectrogram(white[: 64 * len(floor)]).mean(0))
    taps = np.fft.fftshift(np.fft.ifft(np.fft.ifftshift(floor / unit)))
    return np.asarray(
        signal.oaconvolve(white, taps if is_complex else taps.real, "same"), np.complex64
    )
