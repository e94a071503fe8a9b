"""The report's pictures, as data URIs. They hold no user's text, and suit light and dark."""

import base64
import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from quorad.core.native import Doubles, Floats
from quorad.evaluation.calibration import Bin
from quorad.training.folds import sample

_INK, _BLUE, _ORANGE = "#7b838d", "#2f86d8", "#e07b1a"
_PALETTE = [colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]
_MOST_POINTS = 2000
_SHADES = "magma"
_BADGE = 0.065  # of a scatter's side


def colour(index: int) -> str:
    return to_hex(_PALETTE[index % len(_PALETTE)])


def ramp() -> str:
    """A tile's colours from weak to strong, as the stops of a CSS gradient."""
    return ",".join(to_hex(shade) for shade in colormaps[_SHADES](np.linspace(0, 1, 9)))


def tile(shades: Floats, pixels: int) -> str:
    """Draw a small map, with time to the right and bins upwards.

    A pixel shows the strongest value in it.
    """
    for axis, size in enumerate(shades.shape):
        edges = np.linspace(0, size, min(size, pixels), endpoint=False).astype(int)
        shades = np.maximum.reduceat(shades, edges, axis)
    file = io.BytesIO()
    imsave(file, shades.T, 0, 1, _SHADES, "webp", "lower", pil_kwargs={"quality": 85})
    return _uri(file, "webp")


def scatter(points: Doubles, classes: NDArray[np.intp]) -> str:
    """Draw the points by class. Each class's number stands at its median, or points to it."""
    figure = Figure((3.2, 2.8))
    axes = figure.add_axes((0.02, 0.02, 0.96, 0.96))
    axes.set_axis_off()
    if points.shape[1] == 1:
        points = np.column_stack([points, np.random.default_rng(0).random(len(points))])
    rows = np.random.default_rng(0).permutation(sample(len(points), _MOST_POINTS))
    colours = [colour(index) for index in classes[rows]]
    size = np.clip(3000 / len(rows), 4, 16)
    axes.scatter(points[rows, 0], points[rows, 1], size, colours, alpha=0.75, linewidths=0)
    numbers = np.unique(classes)
    font = 8 if len(numbers) <= len(_PALETTE) else 5
    middles = np.array([np.median(points[classes == index], 0) for index in numbers])
    span = np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    places = _apart(middles / span, _BADGE * font / 8) * span
    axes.update_datalim(places)
    axes.margins(0.06)
    for index, middle, (x, y) in zip(numbers, middles, places, strict=True):
        axes.plot([middle[0], x], [middle[1], y], color=colour(index), linewidth=0.8)
        badge = {"boxstyle": "round,pad=0.15", "fc": "#ffffffe6", "ec": colour(index)}
        axes.text(x, y, str(index + 1), size=font, ha="center", va="center", bbox=badge)
    return _drawn(figure)


def _apart(wanted: Doubles, gap: float) -> Doubles:
    """Move labels apart: each takes the first place on a spiral that is `gap` from the others."""
    steps = np.arange(20 * len(wanted))
    spiral = 0.4 * gap * np.sqrt(steps)[:, None] * np.c_[np.cos(2.4 * steps), np.sin(2.4 * steps)]
    places = wanted.copy()
    for row in range(1, len(places)):
        tries = wanted[row] + spiral
        free = np.abs(tries[:, None] - places[:row]).max(2).min(1) >= gap
        places[row] = tries[free.argmax()]
    return places


def bits_curve(by_bits: Mapping[int, float], trained: tuple[int, float], exact: float) -> str:
    """Draw accuracy against bits, with the model's own point and the unquantised accuracy."""
    figure, axes = _chart()
    axes.axhline(exact, color=_INK, linestyle="--", linewidth=1, label="unquantised")
    axes.plot(list(by_bits), list(by_bits.values()), "o-", color=_BLUE, ms=4, label="requantised")
    axes.plot(*trained, "D", color=_ORANGE, label="this model")
    axes.set_xscale("log")
    axes.set_xticks(list(by_bits), map(str, by_bits))
    axes.minorticks_off()
    axes.set_ylim(max(min(*by_bits.values(), trained[1], exact) - 0.03, -0.01), 1.005)
    axes.set(xlabel="bits a decision, all radars together", ylabel="accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.locator_params("y", steps=[1, 2, 5, 10], nbins=4, min_n_ticks=3)
    axes.legend(frameon=False, labelcolor=_INK, loc="best")
    return _drawn(figure)


def reliability_curve(bins: Sequence[Bin]) -> str:
    """Draw accuracy against stated confidence, with a bin's area growing with its decisions."""
    figure, axes = _chart()
    decisions, confidence, accuracy = np.array(bins).T
    axes.plot([0, 1], [0, 1], color=_INK, linestyle="--", linewidth=1)
    sizes = 10 + 200 * np.sqrt(decisions / decisions.sum())
    axes.scatter(confidence, accuracy, sizes, _BLUE, alpha=0.85, linewidths=0, clip_on=False)
    axes.set(xlabel="stated confidence", ylabel="share right")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1, 0))
    return _drawn(figure)


def _chart() -> tuple[Figure, Axes]:
    figure = Figure((4.8, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(_INK)
    axes.tick_params(colors=_INK)
    axes.grid(color=_INK, alpha=0.2)
    for axis in axes.xaxis, axes.yaxis:
        axis.label.set_color(_INK)
    return figure, axes


def _drawn(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=180, transparent=True, metadata={"Software": None})
    return _uri(file, "png")


def _uri(file: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
