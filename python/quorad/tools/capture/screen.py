"""What `quorad scope` shows."""

from collections.abc import Mapping, Sequence

import numpy as np
from rich.color import Color
from rich.console import Console, Group
from rich.style import Style
from rich.text import Text

from quorad.acquisition import LIGHT_SPEED, megahertz
from quorad.console.output import plain
from quorad.tools.capture.levels import Levels, Picture
from quorad.tools.capture.watch import Reading

_DARKEST, _BRIGHTEST = 8.0, 44.0  # dB over the floor
_COLOURS = [Color.from_ansi(n) for n in (16, 17, 54, 90, 126, 161, 203, 208, 220, 229)]
_STYLES = [[Style(color=top, bgcolor=bottom) for bottom in _COLOURS] for top in _COLOURS]
_SHADES = " .:-=+*#%@"
_MOST_ROWS = 16
_GUTTER = 9
_FASTEST = 4.0  # m/s, to the edge of the picture


def summary(name: str, reading: Reading) -> tuple[str, str]:
    """Describe a radar in two lines: its settings with the advice on gain, and its levels."""
    carrier, gain = reading.about.acquisition.carrier, reading.about.acquisition.rx_gain
    title = [plain(name)]
    title += [megahertz(carrier)] if carrier else []
    title += [] if gain is None else [f"gain {gain:g} dB"]
    levels = reading.levels
    if levels is None:
        return "  ".join(title), reading.problem
    motion = "no motion" if levels.motion_snr is None else f"motion SNR {levels.motion_snr:.0f} dB"
    if reading.about.acquisition.frame:
        return "  ".join([*title, reading.about.acquisition.form]), motion
    headroom = "CLIPPING" if levels.clipping else f"headroom {levels.headroom:.0f} dB"
    return (
        "  ".join([*title, _advice(levels, gain)]),
        f"leakage {levels.leakage:.0f} dBFS  {headroom}  {motion}",
    )


def _advice(levels: Levels, gain: float | None) -> str:
    if not levels.gain_change:
        return "(keep the gain)"
    if levels.suggested_gain is None:
        return f"(change the gain by {levels.gain_change:+g} dB)"
    if levels.suggested_gain == gain:
        return "(lower --tx-gain, or part the antennas)"
    return f"(try --rx-gain {levels.suggested_gain:g})"


def draw(
    console: Console, readings: Mapping[str, Reading], warnings: Sequence[str], span: float | None
) -> Group:
    """Lay out the warnings, and each radar's summary and spectrogram, to fit the terminal."""
    lines = [
        line
        for warning in warnings
        for line in Text(f"Warning: {plain(warning)}", "yellow").wrap(console, console.width)
    ]
    rows = min((console.height - len(lines) - 1) // len(readings) - 2, _MOST_ROWS)
    coloured = console.color_system in ("256", "truecolor") and not console.no_color
    for name, reading in readings.items():
        title, levels = summary(name, reading)
        troubled = reading.levels is None or reading.levels.clipping
        lines += [Text(title, "bold"), Text(levels, "red" if troubled else "")]
        if reading.picture and rows >= 3:
            carrier = reading.about.acquisition.carrier
            reach = span or (2 * _FASTEST * carrier / LIGHT_SPEED if carrier else np.inf)
            columns = max(console.width - _GUTTER, 1)
            lines += _spectrogram(reading.picture, reach, rows, columns, coloured)
    for line in lines:
        line.no_wrap = True
    return Group(*lines)


def _spectrogram(
    picture: Picture, reach: float, rows: int, columns: int, coloured: bool
) -> list[Text]:
    """Draw a picture as text, up to `reach` Hz, with time to the right and frequency up.

    In colour, a character holds two cells.
    """
    inside = np.abs(picture.frequencies) <= max(reach, np.abs(picture.frequencies).min())
    hertz, cells = picture.frequencies[inside], picture.over_floor[:, inside]
    for axis, count in enumerate((columns, 2 * rows)):
        cells = np.maximum.reduceat(cells, np.arange(count) * cells.shape[axis] // count, axis)
    steps = (cells.T[::-1] - _DARKEST) / (_BRIGHTEST - _DARKEST) * len(_COLOURS)
    shades = np.clip(steps, 0, len(_COLOURS) - 1).astype(int).tolist()
    ticks = {0: hertz[-1], rows - 1: hertz[0]} | ({rows // 2: 0} if hertz[0] < 0 else {})
    lines = []
    for row in range(rows):
        line = Text((f"{ticks[row]:.0f} {picture.unit} " if row in ticks else "").rjust(_GUTTER))
        for top, bottom in zip(shades[2 * row], shades[2 * row + 1], strict=True):
            if coloured:
                line.append("▀", _STYLES[top][bottom])
            else:
                line.append(_SHADES[max(top, bottom)])
        lines.append(line)
    return lines
