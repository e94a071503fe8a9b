"""A picture of every stage of one take."""

import numpy as np
from matplotlib.figure import Figure

from quorad.ranging.maps import RangeTake
from quorad.wall.corners import CORNERS
from quorad.wall.maps import FINE, Stages


def draw(take: RangeTake, made: Stages, title: str) -> Figure:
    figure = Figure(figsize=(16, 10), layout="constrained")
    figure.suptitle(title, parse_math=False)
    grid = figure.add_gridspec(4, 4)
    seconds, reach, doppler, *_ = made.span
    unit = "m" if made.span.in_metres else "bin"
    linear = ((f"Range ({unit})", 0, reach), ("Doppler (Hz)", -doppler, doppler))
    square = ((f"Range² ({unit}²)", 0, reach**2), ("±Doppler² (Hz²)", -(doppler**2), doppler**2))
    raw = take.maps(made.span, FINE, FINE, clutter=True)
    panels = (
        ("As recorded (dB)", 20 * np.log10(raw + raw.max() * 1e-4 + 1e-30), linear),
        ("Clutter removed", made.moving, linear),
        ("Normalised", made.normalised, linear),
        ("EMD", made.denoised, linear),
        ("CLAHE", made.enhanced, linear),
        ("Square axis", made.squared, square),
        ("Corners", made.squared, square),
    )
    lows, highs = np.array([(0, seconds), square[0][1:], square[1][1:]]).T
    cloud = lows + made.cloud * (highs - lows)
    halves = cloud[:CORNERS], cloud[CORNERS:]
    for number, (stage, maps, scales) in enumerate(panels):
        for kind, (label, low, high) in enumerate(scales):
            axes = figure.add_subplot(grid[number // 4 * 2 + kind, number % 4])
            axes.imshow(maps[kind].T, origin="lower", aspect="auto", extent=(0, seconds, low, high))
            axes.set(title=stage, xlabel="Time (s)", ylabel=label)
            if stage == "Corners":
                axes.plot(halves[kind][:, 0], halves[kind][:, 1 + kind], "r+")
    space = figure.add_subplot(grid[2:, 3], projection="3d")
    for points, name in zip(halves, ("range map", "Doppler map"), strict=True):
        space.plot(*points.T, "o", label=f"from the {name}")
    space.set(title="Point cloud", xlabel="Time (s)", ylabel=square[0][0], zlabel=square[1][0])
    space.legend()
    return figure
