"""The pictures of `quorad inspect --plot`."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from quorad.datasets import Clip, Dataset, Map
from quorad.limits import UNKNOWN
from quorad.model import Model
from quorad.recordings import Recording
from quorad.tools.inspection.segmenter import segmenter_for
from quorad.tools.inspection.spectrograms import (
    draw_doppler,
    draw_frames,
    draw_spectrogram,
    literal,
)
from quorad.training.corpus import Corpus
from quorad.training.doppler import doppler_reach, working_rate

_COLUMNS = 1000
_COLUMN_READ = 1 << 14
_MOST_CHANNELS, _MOST_RADARS, _MOST_CLASSES = 4, 6, 24


def plot_recording(recording: Recording) -> Figure:
    """Draw each channel's waveform, and spectrograms of the whole band and the motions' band."""
    if recording.acquisition.frame:
        return _plot_frames(recording, min(recording.acquisition.frame[0], _MOST_CHANNELS))
    channels = recording.each_channel()[:_MOST_CHANNELS]
    stop = recording.retuned_at or recording.samples
    figure = Figure((6 + 6 * len(channels), 8), layout="constrained")
    figure.suptitle(literal(recording.path.name))
    grid = figure.subplots(3, len(channels), sharex=True, squeeze=False, height_ratios=(2, 3, 4))
    for number, (channel, (wave, whole, near)) in enumerate(zip(channels, grid.T, strict=True), 1):
        _draw_envelope(wave, channel, stop)
        draw_spectrogram(whole, channel, 0, stop, channel.rate, _COLUMNS)
        draw_doppler(near, segmenter_for(channel), 0, stop, _COLUMNS)
        wave.set_title(f"Channel {number}" if len(channels) > 1 else "Samples", loc="left")
        whole.set_title("Whole band", loc="left")
        near.set_title("Doppler band", loc="left")
        near.set_xlabel("seconds")
    return figure


def _plot_frames(recording: Recording, kinds: int) -> Figure:
    figure = Figure((12, 1 + 3 * kinds), layout="constrained")
    figure.suptitle(literal(recording.path.name))
    for kind, axes in enumerate(figure.subplots(kinds, sharex=True, squeeze=False)[:, 0]):
        draw_frames(axes, recording, 0, recording.samples, kind, _COLUMNS)
    axes.set_xlabel("seconds")
    return figure


def _draw_envelope(axes: Axes, recording: Recording, stop: int) -> None:
    edges = np.unique(np.linspace(0, stop, _COLUMNS + 1).astype(int))
    extremes = []
    for first, end in pairwise(edges.tolist()):
        samples = recording.read(first, min(end + 1, first + _COLUMN_READ, stop))
        parts = samples.real, samples.imag
        extremes.append([(np.fmin.reduce(part), np.fmax.reduce(part)) for part in parts])
    names = "IQ" if recording.complex else "I"
    for name, (low, high) in zip(names, np.transpose(extremes, (1, 2, 0)), strict=False):
        axes.fill_between(edges[:-1] / recording.rate, low, high, alpha=0.7, label=name)
    if recording.complex:
        axes.legend(loc="upper right", ncols=2)


def plot_dataset(dataset: Dataset) -> Figure:
    """Draw the first take of each class, as each radar saw it."""
    classes, radars = dataset.classes[:_MOST_CLASSES], dataset.radars[:_MOST_RADARS]
    figure = Figure((1 + 3.6 * len(radars), 0.5 + 1.7 * len(classes)), layout="constrained")
    grid = figure.subplots(len(classes), len(radars), squeeze=False)
    for radar, column in zip(radars, grid.T, strict=True):
        seen = [take for take in dataset.takes if radar in take.clips and take.label in classes]
        firsts = {take.label: take.clips[radar] for take in reversed(seen)}
        corpus = Corpus(list(firsts.values()), np.arange(len(firsts)), {})
        reach = doppler_reach(corpus) if corpus.recorded else 0
        for label, axes in zip(classes, column, strict=True):
            axes.set_title(literal(f"{label}, {radar}"), fontsize=10)
            if label in firsts:
                _draw_clip(axes, firsts[label], reach)
    return figure


def _draw_clip(axes: Axes, clip: Clip, reach: float) -> None:
    if isinstance(clip, Map):
        axes.imshow(clip.values[0].T, "magma", aspect="auto", origin="lower")
    else:
        rate = working_rate(clip.rate, [reach])
        draw_spectrogram(axes, clip.recording, clip.start, clip.stop, rate, 100)


def plot_model(model: Model) -> Figure:
    """Draw each radar's bits and, if training left scores, the confusion matrix."""
    scores = model.training.get("scores") or {}
    scored = scores.get("accuracy") is not None
    side = max(5, 0.3 * len(model.classes), 0.2 * len(model.radars))
    figure = Figure((5 + side * scored, side), layout="constrained")
    figure.suptitle(f"Model {model.id}")
    panels = figure.subplots(1, 1 + scored, squeeze=False, width_ratios=(3, side)[: 1 + scored])[0]
    panels[0].barh(list(map(literal, model.radars)), [r.bits for r in model.radars.values()])
    panels[0].set_xlabel("bits")
    panels[0].invert_yaxis()
    if scored:
        axes, counts = panels[1], np.array(scores["confusion"])
        names = list(map(literal, scores["classes"]))
        axes.imshow(counts, "Blues")
        axes.set_xticks(range(len(names) + 1), [*names, UNKNOWN], rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="decision", ylabel="truth", title=f"{scores['accuracy']:.1%} right")
        for row, column in np.argwhere(counts):
            ink = "white" if counts[row, column] > counts.max() / 2 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=ink)
    return figure
