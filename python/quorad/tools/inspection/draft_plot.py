"""Spectrograms with each motion marked by its number."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from matplotlib.figure import Figure

from quorad.tools.inspection.drafts import Draft
from quorad.tools.inspection.spectrograms import draw_doppler, literal

_MOTIONS_A_STRIP = 20
_STRIPS_A_PAGE = 9
_COLUMNS = 1200


class Strip(NamedTuple):
    """One row of a page: one radar's spectrogram from `start` to `stop` seconds."""

    draft: Draft
    radar: str
    start: float
    stop: float


def pages(drafts: Sequence[Draft]) -> list[list[Strip]]:
    strips = [strip for draft in drafts for strip in _strips(draft)]
    return [strips[at : at + _STRIPS_A_PAGE] for at in range(0, len(strips), _STRIPS_A_PAGE)]


def _strips(draft: Draft) -> Iterator[Strip]:
    """Cut a session into strips, in the pauses between its motions."""
    gaps = [(one.stop + other.start) / 2 for one, other in pairwise(draft.motions.values())]
    ends = {r: s.recording.samples / s.recording.rate for r, s in draft.segmenters.items()}
    cuts = gaps[_MOTIONS_A_STRIP - 1 :: _MOTIONS_A_STRIP]
    for start, stop in pairwise([0, *cuts, max(ends.values())]):
        yield from (Strip(draft, radar, start, stop) for radar, end in ends.items() if start < end)


def draw(page: Sequence[Strip]) -> Figure:
    figure = Figure((14, 0.4 + 2.4 * len(page)), layout="constrained")
    column = figure.subplots(len(page), squeeze=False)[:, 0]
    for (draft, radar, start, stop), axes in zip(page, column, strict=True):
        segmenter = draft.segmenters[radar]
        recording = segmenter.recording
        end = min(round(stop * recording.rate), recording.samples)
        draw_doppler(axes, segmenter, round(start * recording.rate), end, _COLUMNS)
        shown = {take: m for take, m in draft.motions.items() if start <= m.start < stop}
        for motion in shown.values():
            axes.axvspan(motion.start, motion.stop, fill=False, edgecolor="cyan", linewidth=0.8)
        middles = [(motion.start + motion.stop) / 2 for motion in shown.values()]
        axes.secondary_xaxis("top").set_xticks(middles, list(map(str, shown)), weight="bold")
        axes.set_xlim(start, stop)
        axes.set_title(literal(f"{radar}  {recording.path}".strip()), loc="left", fontsize=10)
    column[-1].set_xlabel("seconds")
    return figure
