"""The experiments' figures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from quorad.core.native import Doubles
from quorad.reproductions import mnist
from quorad.reproductions.runs import Results
from quorad.reproductions.schemes import ONE_RADAR, OURS, PAPER, STRATEGY_1, strategy_2

_NAMES = {PAPER: "paper's method", OURS: "ours"}
_COLOURS = {PAPER: "#D55E00", OURS: "#0072B2"}


def _canvas(results: Results, title: str, panels: int) -> tuple[Figure, list[Axes]]:
    figure = Figure((1.5 + 4.5 * panels, 5.8), layout="constrained")
    seeds = f"mean and range of {results.seeds} seeds" if results.seeds > 1 else "one seed"
    figure.suptitle(f"{title} ({results.data}; {seeds})")
    axes = list(figure.subplots(1, panels, sharex=True, sharey=True, squeeze=False)[0])
    for panel in axes:
        panel.grid(alpha=0.3)
    return figure, axes


def _spans(scores: Sequence[Doubles]) -> tuple[Doubles, Doubles]:
    """Means, and the way down to the worst seed and up to the best, which never passes 100%."""
    means = np.mean(scores, 1)
    return means, np.abs([np.min(scores, 1), np.max(scores, 1)] - means)


def _curves(panel: Axes, results: Results, gains: str, schemes: Sequence[str]) -> None:
    conditions = [condition for condition in results.runs if condition.name == gains]
    noises = [condition.noise or 0 for condition in conditions]
    for method, colour in _COLOURS.items():
        for scheme, marker, line in zip(schemes, "osv^", ("-", "--", "-.", ":"), strict=False):
            if results.has(conditions[0], method, scheme):
                scores = [100 * results.of(condition, method, scheme) for condition in conditions]
                panel.errorbar(
                    noises,
                    *_spans(scores),
                    color=colour,
                    marker=marker,
                    markerfacecolor="none",
                    linestyle=line,
                    capsize=2,
                    label=f"{_NAMES[method]}: {scheme}",
                )
    panel.set(xlabel="Deviation of the noise (pixels are 0 to 1)", ylabel="Accuracy, %")
    panel.set_xticks(noises)
    panel.label_outer()
    panel.legend(
        fontsize="small",
        loc="upper center",
        bbox_to_anchor=(0.5, -0.15),
        handlelength=3.5,
        frameon=False,
    )


def figure_4(results: Results) -> Figure:
    figure, axes = _canvas(results, "Figure 4: no quantiser", len(mnist.GAINS))
    for panel, (name, gains) in zip(axes, mnist.GAINS.items(), strict=True):
        _curves(
            panel, results, name, [strategy_2(None), strategy_2(None, False), STRATEGY_1, ONE_RADAR]
        )
        panel.set_title(f"Gains {', '.join(map(str, gains))}")
    return figure


def figure_5(results: Results) -> Figure:
    figure, axes = _canvas(results, "Figure 5: few bits, unequal gains", len(mnist.BUDGETS))
    for panel, bits in zip(axes, mnist.BUDGETS, strict=True):
        schemes = [strategy_2(bits), strategy_2(bits, False), strategy_2(None)]
        _curves(panel, results, mnist.UNEQUAL, schemes)
        panel.set_title(f"{bits} bits in all")
    return figure


def tables(results: Results) -> Figure:
    figure, axes = _canvas(results, "Tables 1 and 2, on new people", len(results.runs))
    for panel, condition in zip(axes, results.runs, strict=True):
        for (method, colour), offset in zip(_COLOURS.items(), (-0.15, 0.15), strict=True):
            rows = [
                row for row, s in enumerate(results.schemes) if results.has(condition, method, s)
            ]
            scores = [100 * results.of(condition, method, results.schemes[row]) for row in rows]
            means, spans = _spans(scores)
            panel.errorbar(
                means,
                np.add(rows, offset),
                xerr=spans,
                fmt="o",
                color=colour,
                capsize=2,
                label=_NAMES[method],
            )
        published = results.published[condition]
        panel.plot(
            [100 * share for share in published.values()],
            [results.schemes.index(scheme) for scheme in published],
            "kx",
            label="published (real takes, split at random)",
        )
        panel.set(title=str(condition).capitalize(), xlabel="Accuracy, %")
    axes[0].set_yticks(range(len(results.schemes)), results.schemes)
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
